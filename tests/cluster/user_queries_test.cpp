// Ordinary users ask a login node's recorder about their own jobs.
#include <csignal>

#include "tests/cluster/site_test.h"
#include "tests/support/private_mounts.h"

namespace stepmortem::test {
namespace {

class UserQueries : public SiteTest {
 protected:
  void start_site(int nodes = 1) {
    use_archive();
    must(run("mkdir -m 700 archive"));
    configure("NodeName=login UserQueries=yes");
    start_recorded(nodes);
    start_recorder("login");
  }

  int fail_as(int uid, const std::string& script = "exit 3") const {
    const int id = submit_as(uid, "", script);
    wait_until_archived(id);
    return id;
  }

  std::string children_of(const std::string& pids) const {
    return std::string(trim(run(format("pgrep -d, --parent {}", pids)).out));
  }
  std::string server() const {
    return must(run(format("pgrep --parent {} -f ' serve '", recorder("login"))));
  }
};

TEST_F(UserQueries, AUserSeesTheirOwnJobsAndCannotTellAnothersFromNone) {
  start_site();
  const int anns = fail_as(kAnn, "python3 -c 'raise KeyError(\"rate\")'");
  const int bobs = fail_as(kBob);

  const Ran own = on_login(format("show {}", anns), kAnn);
  EXPECT_EQ(own.status, 0) << own.err;
  EXPECT_THAT(own.out,
              AllOf(HasSubstr("KeyError: 'rate'"), HasSubstr("Next: Read the job's output")));
  EXPECT_THAT(must(on_login(format("show --html {}", anns), kAnn)), HasSubstr("</html>"));
  for (const char* options : {"", "--all", "--user bin"}) {
    const Json jobs = on_login(format("list --json {}", options), kAnn).json().at("jobs");
    EXPECT_EQ(jobs.size(), starts_with(options, "--user") ? 0U : 1U) << options;
    EXPECT_TRUE(all_of(jobs, [&](const Json& one) { return one.at("job") == anns; }));
  }

  // Of another's job, a user gets only what Slurm would tell them.
  EXPECT_EQ(on_login(format("show --json {}", bobs), kAnn).json().at("no_record"), true);
  files().write("no-slurm.conf",
                "Include stepmortem.conf\nSlurmBinDir=" + files().path("refusing") + "\n");
  for (const std::string command : {"squeue", "sacct"})
    files().write_script("refusing/" + command, "exit 1");
  for (const char* form :
       {"show {}", "show --json {}.batch", "show {}.7", "show {}_0", "show {} --before today"}) {
    const auto ask_about = [&](int id) {
      const Ran ran = on_login(format(form, id) + " --config no-slurm.conf", kAnn);
      std::string text = ran.out + ran.err;
      const auto name = format("job {}", id);
      return format("{} {}", ran.status, text.replace(text.find(name), name.size(), "job N"));
    };
    EXPECT_EQ(ask_about(bobs), ask_about(9)) << form;
    EXPECT_THAT(ask_about(bobs), StartsWith("1 stepmortem: no record of job N"));
  }
  EXPECT_EQ(must(run("stat -c %a archive")), "700");
  EXPECT_EQ(must(run(as(kAnn) + "find archive run.login spool.login -readable 2> /dev/null; true")),
            "");
  EXPECT_THAT(run("stepmortem doctor --node login").out, HasSubstr("ok    UserQueries"));
}

TEST_F(UserQueries, EachUserOfAReusedIdSeesTheirOwnJob) {
  start_site();
  fail_as(kAnn, "exit 8");
  // A job of Bob's with the same id, whose files come first.
  must(run(R"(cd archive/jobs/0/0/1; mkdir 00; cat */*plugin* |
      sed 's/"uid":1/"uid":2/; s/"stepd":"/&9/; s/"status":2048/"status":1792/' > earlier; mv earlier 00/n0.jsonl)"));
  EXPECT_THAT(must(on_login("show 1", kAnn)), HasSubstr("status 8"));
  EXPECT_THAT(must(on_login("show --json 1", kAnn)),
              AllOf(Not(HasSubstr("earlier job")), Not(HasSubstr("other_jobs"))));
  EXPECT_THAT(must(on_login("list", kBob)),
              AllOf(HasSubstr("status 7"), Not(HasSubstr("status 8"))));
}

TEST_F(UserQueries, AnArrayIsSummedUpOnlyForItsOwner) {
  start_site();
  const int array = submit_as(kAnn, "--array 1-2", "exit 3");
  wait_until("both tasks are archived",
             [&] { return on_login("list --json").json().at("jobs").size() == 2; });
  EXPECT_EQ(on_login(format("show --json {}", array), kAnn).json().at("array").at("task_count"), 2);
  EXPECT_EQ(on_login(format("show --json {}", array), kBob).json().at("no_record"), true);
  const auto list = [&](const char* options) {
    return must(run(format("{}env COLUMNS=50 stepmortem --node login list {}", as(kAnn), options)));
  };
  EXPECT_THAT(list(""), AllOf(HasSubstr("_[1-2] "), HasSubstr(" daemon "), HasSubstr("\n  ")));
  EXPECT_THAT(list("--full"), AllOf(HasSubstr("status 3"), Not(HasSubstr("\n  "))));
}

TEST_F(UserQueries, TheAnswerNamesNoProcessOfANeighbour) {
  files().write(
      "site.rules",
      "[rule scratch]\nkind = node.scratch\nwriter = kernel\nseverity = warn\nblame = node\n"
      "match = scratchd: purged files of %{word:owner}\nsummary = Files of {owner} were purged\n"
      "next = Nothing.\nexample = scratchd: purged files of x\n");
  configure("RulesFile=" + files().path("site.rules"));
  start_site();
  job = submit_as(kAnn, "", "until [ -e ../go ]; do sleep 0.05; done; exit 1");
  wait_for_events(job, "fabric", 2);
  log_in_kernel("n1", "INFO: task bobs_secret:424242 blocked for more than 120 seconds.");
  log_in_kernel(
      "n1",
      "NVRM: Xid (PCI:0000:3b:00): 79, pid=424242, name=bobs_secret, GPU has fallen off the bus.");
  log_in_kernel("n1", "scratchd: purged files of bobs_secret");
  release();
  wait_until_archived(job);
  const Json for_admin = on_login(format("show --json {}", job)).json();
  EXPECT_THAT(to_line(for_admin), HasSubstr("bobs_secret"));
  for (const char* command : {"show --json 1", "show --full 1", "show --html 1", "list --json"})
    EXPECT_THAT(must(on_login(command, kAnn)),
                AllOf(Not(HasSubstr("bobs_secret")), Not(HasSubstr("424242"))));
  const Json for_owner = on_login("show --json 1", kAnn).json();
  EXPECT_EQ(judged(for_owner), judged(for_admin));
  EXPECT_EQ(text_at(for_owner.at("verdict"), "next"),
            "Submit the job again with --exclude=n1, and tell your admins about job 1.");
}

TEST_F(UserQueries, AreOffByDefault) {
  use_archive();
  start_recorded(1);
  start_recorder("login");
  fail_as(kAnn);
  EXPECT_FALSE(path_exists(files().path("run.login/queries.sock")));
  EXPECT_THAT(must(on_login("show 1", kAnn)),
              AllOf(HasSubstr("Blame: unknown"), HasSubstr("for root and AdminGroup")));
}

TEST_F(UserQueries, AFloodIsRefusedWithoutWakingTheRecorderAndOthersAreServed) {
  start_site();
  fail_as(kBob);
  const auto wake_ups = [&] {
    return must(run(format("grep ^voluntary /proc/{}/status", recorder("login"))));
  };
  wait_for_recorder_to_rest("login");
  const auto before = wake_ups();
  files().write("flood.py", R"(import socket
held, refused = [], 0
for count in range(500):
    client = socket.socket(socket.AF_UNIX)
    client.connect("run.login/queries.sock")
    held.append(client)
for client in held: refused += b"too many queries" in client.recv(4096)
print(refused)
)");
  EXPECT_GT(std::stoi(must(run(as(kAnn) + "/usr/bin/python3 flood.py"))), 400);
  EXPECT_EQ(on_login("show 1", kBob).status, 0);
  EXPECT_EQ(wake_ups(), before);
}

TEST_F(UserQueries, WithoutArchiveUserAHungArchiveHoldsUpOnlyOneQueryToo) {
  PrivateMounts mounts;
  must(run("mkdir -m 700 server archive"));
  const auto fuse = serve_folder("server", "archive");
  use_archive();
  configure("NodeName=login UserQueries=yes");
  start_recorded(1);
  start_recorder("login");
  fail_as(kBob);
  kill(fuse->pid(), SIGSTOP);
  EXPECT_THAT(on_login("show 1", kBob).err, HasSubstr("the records do not answer"));
  kill(fuse->pid(), SIGCONT);
  EXPECT_THAT(on_login("show 1", kBob).err, HasSubstr("the records do not answer"));
}

TEST_F(UserQueries, AHungArchiveHoldsUpOneQueryWhichIsNotRoots) {
  PrivateMounts mounts;
  must(run("mkdir -m 755 server archive; chown daemon server"));
  const auto fuse = serve_folder("server", "archive");
  use_archive();
  configure("ArchiveUser=daemon\nNodeName=login UserQueries=yes");
  start_recorded(1);
  start_recorder("login");
  fail_as(kBob);
  EXPECT_EQ(on_login("show 1", kBob).status, 0);

  kill(fuse->pid(), SIGSTOP);
  const auto first = run_in_background(as(kBob) + "stepmortem --node login show 1");
  wait_until("its reader waits", [&] {
    const auto worker = children_of(server());
    return !worker.empty() && !children_of(worker).empty();
  });
  EXPECT_EQ(must(run("ps -o ruid=,euid=,suid= -p " + children_of(server()) + " | xargs")), "1 1 1");
  first->wait_status(first->pid());
  EXPECT_THAT(first->output(), HasSubstr("the records do not answer"));
  // The refusal holds although the archive is back, so no child has looked.
  kill(fuse->pid(), SIGCONT);
  EXPECT_THAT(on_login("show 1", kBob).err, HasSubstr("the records do not answer"));
  wait_until("users are served again", [&] { return on_login("show 1", kBob).status == 0; });
  must(run("umount -l archive"));
}

TEST_F(UserQueries, TheServiceOutlivesItsServerAndItsFolder) {
  start_site();
  fail_as(kAnn);
  for (const auto& harm : {"kill -KILL " + server(), std::string("rm -r run.login")}) {
    must(run(harm));
    wait_until("users are served again", [&] { return on_login("show 1", kAnn).status == 0; });
  }
  kill(recorder("login"), SIGTERM);
  wait_until("the recorder has gone", [&] { return !is_alive(recorder("login")); });
  EXPECT_THAT(on_login("show 1", kAnn).err, HasSubstr("tell your admins"));
  EXPECT_THAT(run("stepmortem doctor --node login").out, HasSubstr("fail  UserQueries"));
}

}  // namespace
}  // namespace stepmortem::test
