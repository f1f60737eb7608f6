// How stacks and --collect reach other nodes: with a real sshd, and real clush and pdsh.
#include "tests/cluster/site_test.h"

namespace stepmortem::test {
namespace {

class RemoteCommand : public SiteTest {
 protected:
  // Nothing listens there.
  void move_away(const std::string& node, int host) const {
    must(run(format("scontrol update NodeName={} NodeAddr=127.0.0.{}", node, host)));
  }
  Texts notes_of(const std::string& command) const {
    return texts_at(on_login(command + " --json").json(), "notes");
  }
};

class EachRemoteCommand : public RemoteCommand, public testing::WithParamInterface<const char*> {};

TEST_P(EachRemoteCommand, ReachesNodesByTheirAddressAndListsTheOthersWithSshsReason) {
  start_recorded(4);
  add_sshd();
  configure(GetParam());
  for (const char* node : {"n1", "n2", "n3", "n4"}) must(run_health_check(node));
  ticket("-N4", "srun sh -c '[ $SLURMD_NODENAME != n2 ] || exec crasher'");
  submit("-o out -N4", "srun sleep 600");
  wait_for_events(2, "task.start", 5);
  EXPECT_EQ(collected(1), show(1).json());
  EXPECT_EQ(on_login("stacks 2 --json").json().at("nodes"), "n[1-4]");
  EXPECT_THAT(must(on_login("fleet --collect")), StartsWith("4 nodes: 4 ok"));
  EXPECT_THAT(must(on_login("doctor")), HasSubstr("ok    RemoteCommand: n1 answers"));

  move_away("n3", 3);
  EXPECT_THAT(
      notes_of("stacks 2"),
      ElementsAre(testing::MatchesRegex(
          "No stacks from n3: ssh: connect to host 127.0.0.3 port [0-9]+: Connection refused.")));
  move_away("n4", 4);
  EXPECT_THAT(notes_of("show 1 --collect"),
              Contains(testing::MatchesRegex("No events from n\\[3-4\\]: ssh: connect to host HOST "
                                             "port [0-9]+: Connection refused.")));
  files().write("user_key.pub", "");
  EXPECT_THAT(must(on_login("doctor")),
              testing::ContainsRegex("warn  RemoteCommand: .*Permission denied"));
}

INSTANTIATE_TEST_SUITE_P(Of, EachRemoteCommand,
                         testing::Values("", "RemoteCommand=clush -w %H",
                                         "RemoteCommand=pdsh -R ssh -w %H"),
                         [](const auto& one) {
                           return Texts({"Ssh", "Clush", "Pdsh"}).at(one.index);
                         });

TEST_F(RemoteCommand, NamesStayText) {
  start_recorded(1);
  add_sshd();
  must(run_health_check("n1"));
  const std::string name = "it's a $(touch ran) `touch ran`; \"x\" !1 \\.conf";
  files().write(name, files().read("stepmortem.conf"));
  EXPECT_THAT(must(on_login("fleet --collect --config " + quote(name))),
              StartsWith("1 node: 1 ok"));
  EXPECT_FALSE(path_exists(files().path("ran")));
}

TEST_F(RemoteCommand, IsRunOnlyWhenAskedForAndNeverForThisNode) {
  configure("RemoteCommand=" + files().write_script("remote", "echo $1 >> reached; exit 1"));
  start_recorded(2);
  must(run_health_check("n1"));
  ticket("-N2", "srun false");
  submit("-o out -w n1", "sleep 600");
  wait_for_events(2, "task.start", 1);
  const auto on_n1 = [&](const std::string& command) {
    return run("stepmortem --node n1 " + command);
  };
  EXPECT_THAT(must(on_n1("fleet")),
              AllOf(HasSubstr("1 unknown, 1 ok"), HasSubstr("--collect asks")));
  EXPECT_THAT(on_n1("node n2").err, HasSubstr("--collect asks n2"));
  EXPECT_THAT(on_n1("bundle 1 -o b.tar.gz").err, HasSubstr("lacks the events of n2; --collect"));
  EXPECT_THAT(on_login("bundle 1 -o b.tar.gz").err, HasSubstr("--collect"));
  for (const char* command : {"stacks 2", "show 2 --collect", "node n1 --collect"})
    must(on_n1(command));
  EXPECT_EQ(files().read("reached"), "");
  must(on_n1("fleet --collect"));
  EXPECT_EQ(files().read("reached"), "127.0.0.1\n");
}

TEST_F(RemoteCommand, RunsABoundedNumberAtOnceAndEndsThemAtTheTimeout) {
  configure("RemoteCommand=" +
            files().write_script("remote", "echo $$ >> started; exec sleep 600"));
  files().write_script("slurm/sinfo",
                       "seq -f 'cn%g|127.0.0.1|batch|4|(null)|idle|Unknown|none' 200");
  configure("SlurmBinDir=" + files().path("slurm"));
  const auto screen = must(on_login("fleet --collect --timeout 4"));
  EXPECT_EQ(must(run("wc -l < started")), "64");
  EXPECT_THAT(screen, AllOf(testing::ContainsRegex(" 64  silent .*no answer in time"),
                            testing::ContainsRegex("136  silent .*not asked in time")));
  // The command kills them and does not wait, since one may be unkillable.
  wait_until("they have gone", [&] { return run("ps -p $(paste -sd, started)").status == 1; });
}

}  // namespace
}  // namespace stepmortem::test
