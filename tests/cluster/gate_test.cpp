// stepmortem-health --prolog, as Slurm's real Prolog.
#include "tests/cluster/ticket_test.h"

namespace stepmortem::test {
namespace {

class PrologGate : public TicketTest {
 protected:
  void start_gated(int nodes, const std::string& slurm_conf = "") {
    configure("MaxDrain=100%\nResumeAfter=0");
    const auto prolog = files().write_script(
        "prolog", format("exec {} --prolog --config {} >> {} 2>&1", built("sbin/stepmortem-health"),
                         files().path("stepmortem.conf"), files().path("gate.log")));
    start_recorded(nodes, format("Prolog={}\n{}", prolog, slurm_conf));
    for (int node = 1; node <= nodes; ++node) must(run_health_check(format("n{}", node)));
  }

  void cut_link(const std::string& node) const { sysfs(node).set_link("mlx5_0", false); }
  std::string of_job(const std::string& id, const char* fields) const {
    return must(run(format("squeue -h -t all -r -j {} -O {} | xargs", id, fields)));
  }
  void wait_for_requeue() const {
    const auto id = std::to_string(job);
    wait_until("the job is requeued",
               [&] { return of_job(id, "State,RestartCnt") == "PENDING 1"; });
    EXPECT_THAT(of_job(id, "Reason"), Not(testing::ContainsRegex("[Hh]eld")));
  }
  void expect_to_run(const std::string& options) {
    job = submit("-o out.%j " + options, "echo ran");
    wait_for_job_to_end(job);
    EXPECT_EQ(of_job(std::to_string(job), "State,RestartCnt"), "COMPLETED 0");
  }
  Ran run_gate(const std::string& node, int id, const std::string& options = "") const {
    return run(
        format("SLURM_JOB_ID={} stepmortem-health --prolog --node {} {}", id, node, options));
  }
  int start_long_job(const std::string& options) const {
    const int id = submit(options, "sleep 600");
    wait_for_events(id, "task.start", 1);
    return id;
  }
};

class GatedJob : public PrologGate, public testing::WithParamInterface<const char*> {};

TEST_P(GatedJob, OfTwoNodesStartsElsewhereAndTheHealthCheckEndsTheDrain) {
  start_gated(3, GetParam());
  cut_link("n1");
  job = submit("-o out.%j -N2", "srun printenv SLURMD_NODENAME | sort | xargs");
  wait_for_requeue();
  hurry_requeued_job(job);
  EXPECT_THAT(reason_of("n1"), testing::MatchesRegex("mlx5_0:1 down: .*\\[stepmortem ....\\]"));
  wait_for_job_to_end(job);
  EXPECT_EQ(of_job("1", "State,NodeList"), "COMPLETED n[2-3]");
  EXPECT_EQ(files().read("out.1"), "n2 n3\n");
  EXPECT_EQ(summary_of(job).at("verdict").at("blame"), "none");
  EXPECT_THAT(must(run("stepmortem node --node n1")), HasSubstr("requeued job 1 as it started"));

  // The health check never saw the fault, and has lately been told that it holds no drain.
  sysfs("n1").set_link("mlx5_0", true);
  wait_until("n1 is back", [&] { return must(run_health_check("n1")), !is_drained("n1"); });
}

TEST_P(GatedJob, IsNotRequeuedOnceItsScriptMayHaveBegun) {
  start_gated(3, GetParam());
  cut_link("n2");
  job = submit("-o out.%j -N2", "mkdir results && srun true");
  wait_for_job_to_end(job);
  EXPECT_EQ(of_job("1", "State,RestartCnt"), "COMPLETED 0");
  EXPECT_THAT(files().read("gate.log"), HasSubstr("its script may have begun"));
  EXPECT_TRUE(is_drained("n2"));
}

INSTANTIATE_TEST_SUITE_P(Each, GatedJob, testing::Values("PrologFlags=Alloc", ""),
                         [](const auto& one) {
                           return *one.param ? "AtAllocation" : "AtFirstStep";
                         });

TEST_F(PrologGate, WithDeferBatchTheScriptBeginsOnlyOnGoodNodes) {
  start_gated(3, "PrologFlags=Alloc,DeferBatch");
  cut_link("n2");
  job = submit("-o out.%j -N2", "echo $SLURM_JOB_NODELIST >> runs");
  wait_for_requeue();
  // Else the controller would send that launch to the second run.
  wait_until("the first run's launch is dropped",
             [&] { return contains(files().read("slurmctld.log"), "removed pending request"); });
  hurry_requeued_job(job);
  wait_for_job_to_end(job);
  EXPECT_EQ(of_job("1", "State"), "COMPLETED");
  EXPECT_EQ(files().read("runs"), "n[1,3]\n");
  EXPECT_THAT(run("stepmortem doctor --node n1").out,
              AllOf(HasSubstr("ok    gate: "), Not(HasSubstr("PrologFlags"))));
}

TEST_F(PrologGate, AHealthyNodeAsksTheControllerNothing) {
  start_gated(1);
  must(run("sdiag --reset"));
  const Ran ran = run_gate("n1", 1);
  EXPECT_EQ(ran.status, 0);
  EXPECT_EQ(ran.out + ran.err, "");
  EXPECT_EQ(must(run("sdiag | grep -v -e count:0 -e STATS | grep -c REQUEST_; true")), "0");
}

TEST_F(PrologGate, AJobThatCannotBeRequeuedRunsAndTheNodeIsStillDrained) {
  start_gated(2);
  cut_link("n1");
  cut_link("n2");
  expect_to_run("-w n1 --no-requeue");
  EXPECT_EQ(must(run("srun -w n2 echo ran")), "ran");
  EXPECT_TRUE(is_drained("n1") && is_drained("n2"));
}

TEST_F(PrologGate, ItObeysActionAndMaxDrainAndLetsAFaultOfTheFabricPass) {
  start_gated(2);
  sysfs("n1").port("mlx5_0").set("state", "2: INIT");
  expect_to_run("-w n1");
  cut_link("n1");
  configure("Action=report");
  expect_to_run("-w n1");
  EXPECT_THAT(files().read("gate.log"), HasSubstr("would requeue job 2"));
  EXPECT_FALSE(is_drained("n1"));

  configure("Action=drain\nMaxDrain=1\nDrainAfter=0");
  cut_link("n2");
  must(run_health_check("n2"));
  expect_to_run("-w n1");
  EXPECT_THAT(files().read("gate.log"), HasSubstr("MaxDrain allows 1"));
  EXPECT_FALSE(is_drained("n1"));
}

TEST_F(PrologGate, OnlyTheOneTaskOfAnArrayIsRequeued) {
  start_gated(1);
  start_long_job("--array 1-2");
  wait_for_events(2, "task.start", 1);  // Slurm calls it RUNNING while its Prolog still runs.
  cut_link("n1");
  EXPECT_THAT(must(run_gate("n1", 1)), HasSubstr("requeued job 1"));
  EXPECT_EQ(of_job("1_1", "State,RestartCnt"), "RUNNING 0");
  EXPECT_EQ(of_job("1_2", "RestartCnt"), "1");
}

TEST_F(PrologGate, AHeterogeneousJobIsRequeuedWhole) {
  start_gated(2, "PrologFlags=Alloc");
  cut_link("n1");
  submit("-w n1 : -w n2", "sleep 600");
  wait_until("it is requeued",
             [&] { return of_job("1,2", "State,RestartCnt") == "PENDING 1 PENDING 1"; });
}

TEST_F(PrologGate, ACancelledJobStaysCancelled) {
  start_gated(1);
  job = start_long_job("");
  must(run("scancel 1"));
  cut_link("n1");
  EXPECT_THAT(must(run_gate("n1", job)), HasSubstr("did not requeue job 1: it is C"));
  wait_for_job_to_end(job);
}

TEST_F(PrologGate, AJobIsNotBouncedWithoutEnd) {
  start_gated(4, "AuthInfo=socket=" + files().path("munge.sock") + ",cred_expire=5");
  for (const char* node : {"n1", "n2", "n3", "n4"}) cut_link(node);
  job = submit("-o out.%j", "echo ran");
  wait_for_job_to_end(job);
  EXPECT_EQ(of_job("1", "State,RestartCnt"), "COMPLETED 3");
}

TEST_F(PrologGate, NoFailureOfOursFailsTheProlog) {
  start_gated(1);
  cut_link("n1");
  must(run("srun --no-allocate -w n1 true"));
  EXPECT_EQ(run_gate("n1", 1, "--no-such-option").status, 0);
  EXPECT_EQ(run("stepmortem-health --prolog --node n1").status, 0);
  files().write_script("hangs/sinfo", "exec sleep 600");
  configure("SlurmBinDir=" + files().path("hangs"));
  expect_to_run("");
  configure("Nonsense=1");
  EXPECT_THAT(must(run_gate("n1", 1)), HasSubstr("Nonsense"));
  EXPECT_FALSE(is_drained("n1"));
}

TEST_F(PrologGate, AHealthCheckThatIsKilledDoesNotStrandItsDrain) {
  start_gated(1);
  cut_link("n1");
  expect_to_run("--no-requeue");
  sysfs("n1").set_link("mlx5_0", true);
  files().write_script("slow/sinfo", "kill -KILL $PPID");
  files().write("slow.conf", "Include stepmortem.conf\nSlurmBinDir=" + files().path("slow"));
  EXPECT_EQ(run("stepmortem-health --node n1 --config slow.conf; exit $?").status, 137);
  must(run_health_check("n1"));
  EXPECT_FALSE(is_drained("n1"));
}

TEST_F(PrologGate, AFullRunDirDoesNotStopIt) {
  SKIP_UNLESS_ROOT();
  start_gated(1);
  job = start_long_job("--no-requeue");
  cut_link("n1");
  must(
      run("unshare --mount sh -ec 'mount -t tmpfs -o size=4k,mode=750 none run.n1; head -c 4096 "
          "/dev/zero > run.n1/filler; SLURM_JOB_ID=1 stepmortem-health --prolog --node n1'"));
  ASSERT_TRUE(is_drained("n1"));
  sysfs("n1").set_link("mlx5_0", true);
  must(run_health_check("n1"));
  EXPECT_FALSE(is_drained("n1"));
}

TEST_F(PrologGate, ALinkThatIsStillTrainingAfterBootTurnsNoJobAway) {
  start_gated(1);
  cut_link("n1");
  must(run("rm run.n1/health.*.json"));
  configure("BootGrace=1000d");
  expect_to_run("");
  EXPECT_FALSE(is_drained("n1"));
  configure("BootGrace=0");
  expect_to_run("--no-requeue");
  EXPECT_TRUE(is_drained("n1"));
}

TEST_F(PrologGate, TheDoctorKnowsWhatItNeeds) {
  start_gated(1, "JobRequeue=0");
  EXPECT_THAT(run("stepmortem doctor --node n1").out,
              AllOf(HasSubstr("ok    gate: "), HasSubstr("Add Alloc to PrologFlags"),
                    Not(HasSubstr("DeferBatch")), HasSubstr("Set JobRequeue=1")));
}

}  // namespace
}  // namespace stepmortem::test
