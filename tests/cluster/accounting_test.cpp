// `annotate` and `top` with the real slurmdbd and MariaDB.
#include "tests/cluster/site_test.h"

namespace stepmortem::test {
namespace {

// By itself it would begin at midnight, which may fall into a test.
std::string sacct(const std::string& rest) {
  return "sacct -XnP -S now-1hour " + rest;
}

class Accounting : public SiteTest {
 protected:
  void start_site(int nodes, const std::string& slurm_conf = "") {
    use_archive();
    must(run("mkdir archive"));
    add_accounting();
    start_recorded(nodes, slurm_conf);
  }

  void wait_until_accounted(std::size_t jobs) const {
    wait_until("slurmdbd has the jobs' ends", [&] {
      return words(run(sacct("-a -o State | grep -oE 'COMPLETED|FAILED|CANCELLED'")).out).size() ==
             jobs;
    });
  }
  std::string comment_of(const std::string& id) const {
    return must(run(sacct(format("-a -o JobID,SystemComment | sed -n 's/^{}|//p'", id))));
  }
};

TEST_F(Accounting, EachTroubledJobGetsItsVerdictOnceAndAnothersCommentStays) {
  start_site(1);
  files().write("raises.py",
                R"(raise ValueError("it's \"x\"|<b>\\', admin_comment='\x1b[2J\u00e9\\"))");
  const int raises = submit_as(kAnn, "", "python3 ../raises.py");
  const int clean = submit_as(kAnn, "", "true");
  const int commented = submit_as(kBob, "", "exit 3");
  const int running =
      submit_as(kBob, "", "srun false; until [ -e ../go ]; do sleep 0.1; done; exit 4");
  for (const int id : {raises, commented}) wait_until_archived(id);
  wait_until_accounted(3);
  must(
      run(format("sacctmgr -i modify job where jobid={} set SystemComment='ticket 7'", commented)));

  EXPECT_THAT(must(on_login("annotate")), testing::EndsWith("Wrote 1 comment."));
  const auto comment = comment_of(std::to_string(raises));
  EXPECT_THAT(comment,
              testing::MatchesRegex(
                  R"(application: [Vv]alue[Ee]rror at raises.py:1[ -~]*\[stepmortem ....\])"));
  EXPECT_EQ(must(run(sacct("-a -o AdminComment"))), "");
  EXPECT_THAT(must(run(as(kAnn) + sacct("-o SystemComment"))), HasSubstr("at raises.py:1"));
  for (const int id : {clean, running}) EXPECT_EQ(comment_of(std::to_string(id)), "");
  EXPECT_EQ(comment_of(std::to_string(commented)), "ticket 7");

  must(run("rm -r spool.login"));
  EXPECT_EQ(must(on_login("annotate")), "Wrote 0 comments.");
  // An edit makes it the admin's.
  must(run(format("sacctmgr -i modify job where jobid={} set SystemComment={}", raises,
                  quote("seen; " + comment))));
  release();
  wait_until_archived(running);
  wait_until_accounted(4);
  EXPECT_THAT(must(on_login("annotate")),
              AllOf(StartsWith("4: application: "), testing::EndsWith("Wrote 1 comment.")));
  EXPECT_THAT(run("stepmortem doctor --node login").out,
              HasSubstr("ok    annotate: the last successful run"));
}

TEST_F(Accounting, NoSecretIsStoredAndNoFreeTextReachesSacctOrAVendor) {
  start_site(1);
  files().write("home/fetch.py", R"(import subprocess
subprocess.run(["false", "-H", "Authorization: Bearer s3cr3t-1", "pg://u:s3cr3t-2@db/patients"], check=True))");
  files().write("home/daemon_tool.py",
                "raise OSError('\x1b[1mAWS_SECRET_ACCESS_KEY\x1b[0m=s3cr3t-3 patients')");
  const Texts scripts = {"python3 fetch.py", "python3 daemon_tool.py",
                         "echo 'FATAL: no patients, password: s3cr3t-4'; exit 1"};
  for (const auto& script : scripts) {
    job = submit_as(kAnn, "--export=ALL,NCCL_PROXY=http://u:s3cr3t-5@proxy", script);
    wait_until_archived(job);
    EXPECT_THAT(must(on_login(format("show {}", job))), HasSubstr("patients"));
    must(on_login(format("bundle {0} --redact -o {0}.tar.gz", job)));
    EXPECT_THAT(must(run(format("tar -xOf {}.tar.gz", job))),
                Not(testing::ContainsRegex("patients|daemon")));
    const Json sent = run(format("stepmortem show --json {}.tar.gz", job)).json().at("verdict");
    for (const char* key : {"blame", "kind", "rule"})
      EXPECT_EQ(sent.at(key), show(job).json().at("verdict").at(key));
  }
  EXPECT_EQ(run("grep -rl s3cr3t spool.n1 archive").out, "");
  wait_until_accounted(3);
  must(on_login("annotate"));
  EXPECT_THAT(in_lower_case(must(run(sacct("-a -o SystemComment")))),
              AllOf(HasSubstr("calledprocesserror at "), HasSubstr("oserror at daemon_tool.py:1"),
                    Not(HasSubstr("patients"))));
}

TEST_F(Accounting, AJobWhoseOnlyNodeDiedHasOneVerdictEverywhere) {
  start_site(1, "ReturnToService=0");
  job = submit_as(kAnn, "--no-requeue", "sleep 600");
  wait_for_events(job, "task.start", 1);
  must(run(format("kill -STOP {}; scontrol update NodeName=n1 State=DOWN Reason='Not responding'",
                  recorder("n1"))));
  wait_until("slurmdbd has it",
             [&] { return contains(run(sacct("-a -o State")).out, "NODE_FAIL"); });
  const auto verdict = told(on_login("show 1 --json").json());
  EXPECT_THAT(verdict, StartsWith("node slurm.node_failure: Slurm lost n1"));
  must(on_login("bundle 1 -o b.tar.gz"));
  EXPECT_EQ(told(run("stepmortem show --json b.tar.gz").json()), verdict);
  EXPECT_THAT(must(on_login("list")), HasSubstr(verdict.substr(verdict.find("Slurm lost"))));
  // sacct is given local times, and must be told the zone that they are in.
  EXPECT_THAT(must(run("TZ=XXX-11 stepmortem --node login annotate")),
              StartsWith("1: node: Slurm lost n1"));
  must(run(format("kill -CONT {}", recorder("n1"))));
}

TEST_F(Accounting, AScriptThatExitsWithZeroDoesNotHideThatSlurmLostItsNode) {
  use_archive();
  add_accounting();
  start(1, "ReturnToService=0");
  job = submit_as(kAnn, "--no-requeue", "trap 'exit 0' TERM; touch trapped; sleep 600 & wait");
  wait_until("it runs", [&] { return path_exists(files().path("home/trapped")); });
  must(run("scontrol update NodeName=n1 State=DOWN Reason='Not responding'"));
  EXPECT_EQ(wait_for_events(job, "task.exit", 1)[0].at("status"), 0);
  wait_for_events(job, "step.end", 1);
  wait_until("Slurm's word counts", [&] {
    return starts_with(told(run("stepmortem show 1 --node n1 --json").json()),
                       "node slurm.node_failure");
  });
}

TEST_F(Accounting, ARunWithTheClockAheadDoesNotStopLaterOnes) {
  start_site(1);
  must(run("faketime '+1 year' stepmortem --node login annotate"));
  wait_until_archived(submit_as(kAnn, "", "exit 3"));
  wait_until_accounted(1);
  EXPECT_THAT(must(on_login("annotate")), testing::EndsWith("Wrote 1 comment."));
}

TEST_F(Accounting, ItCatchesUpAfterAnOutageAndGivesEachTaskOfAnArrayItsOwn) {
  start_site(1);
  must(on_login("annotate"));
  must(run("kill $(cat slurmdbd.pid)"));
  wait_until("slurmdbd has gone", [&] { return run("sacct").status != 0; });
  // The last task has the array's id.
  submit_as(kAnn, "--array 0-2",
            "exit $((SLURM_ARRAY_TASK_ID == 1 ? 0 : 10 + SLURM_ARRAY_TASK_ID))");
  wait_until("both are archived",
             [&] { return on_login("list --json").json().at("jobs").size() == 2; });
  const Ran during = on_login("annotate");
  EXPECT_EQ(during.status, 1);
  EXPECT_THAT(during.err, HasSubstr("sacct"));

  launch("exec ./start-slurmdbd");
  wait_until_accounted(3);
  EXPECT_THAT(must(on_login("annotate")), testing::EndsWith("Wrote 2 comments."));
  EXPECT_THAT(comment_of("1_0"), HasSubstr("status 10"));
  EXPECT_EQ(comment_of("1_1"), "");
  EXPECT_THAT(comment_of("1_2"), HasSubstr("status 12"));
}

TEST_F(Accounting, AJobWhoseOnlyNodeDiedGetsSlurmsWord) {
  start_site(1, "ReturnToService=0");
  submit_as(kAnn, "--no-requeue", "sleep 600");
  wait_for_events(1, "task.start", 1);
  must(run(format("kill -KILL {}; scontrol update NodeName=n1 State=DOWN Reason='bob broke it'",
                  recorder("n1"))));
  wait_until("it has a comment",
             [&] { return must(on_login("annotate")), !comment_of("1").empty(); });
  EXPECT_THAT(comment_of("1"),
              AllOf(testing::ContainsRegex("^node: [Ss]lurm lost n1"), Not(HasSubstr("bob"))));
}

// With slurmdbd, or with only the controller's short memory.
class Suspects : public Accounting, public testing::WithParamInterface<bool> {};

TEST_P(Suspects, TheLemonIsNamedAndNotTheNodeOfOneBuggyUser) {
  use_archive();
  if (GetParam()) add_accounting();
  start_recorded(3);
  for (const int user : {kAnn, kBob, kCleo}) {
    for (const char* node : {"n1", "n2", "n3"})
      submit_as(user, format("-w {} --array 1-3", node), "[ $SLURMD_NODENAME != n3 ]");
  }
  submit_as(kNobody, "-w n1 --array 1-12", "false");
  submit_as(kNobody, "-w n2 --array 1-2", "true");
  Json top;
  wait_until("all jobs are counted", [&] {
    top = on_login("top --json").json();
    return top.at("job_count") == 21 && top.at("compared_jobs") == 41;
  });
  EXPECT_EQ(top.at("nodes").at(0).at("node"), "n1");
  ASSERT_THAT(each(top.at("suspects"), "node"), ElementsAre("n3"));
  const Json& lemon = top.at("suspects").at(0);
  EXPECT_EQ(format("{} {} {}", to_line(lemon.at("failed")), to_line(lemon.at("job_count")),
                   to_line(lemon.at("users"))),
            "9 9 3");
  EXPECT_THAT(must(on_login("top --user daemon")),
              HasSubstr("n3: 9 of 9 jobs failed, for 3 users"));
  EXPECT_FALSE(is_drained("n3"));
}

INSTANTIATE_TEST_SUITE_P(Each, Suspects, testing::Bool(),
                         [](const auto& one) { return one.param ? "Slurmdbd" : "Controller"; });

}  // namespace
}  // namespace stepmortem::test
