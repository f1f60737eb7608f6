// How real jobs end, in Slurm's own words: tolerated steps, lost nodes, failed launches and arrays.
#include <csignal>

#include "tests/cluster/ticket_test.h"

namespace stepmortem::test {
namespace {

class JobEnds : public TicketTest {
 protected:
  JobEnds() { configure("ArchiveDir=" + files().path("archive")); }

  Ran on_login_node(const std::string& arguments) {
    return run("stepmortem --node login " + arguments);
  }
  // Once the archive has all that it will get of the job.
  Json archived(int id) {
    Json summary;
    wait_until("the archive has the job", [&] {
      summary = parse_object(on_login_node(format("show {} --json", id)).out);
      return summary.contains("verdict") && text_at(summary.at("verdict"), "blame") != "unknown" &&
             !has(std::array{"", "PENDING", "RUNNING"}, text_at(summary, "slurm_state"));
    });
    return summary;
  }
  Texts listed() { return transformed(on_login_node("list --json").json().at("jobs"), told); }
};

TEST_F(JobEnds, AToleratedStepFailsNoJobAndIsNotTheCauseOfALaterFailure) {
  start_recorded(1);
  EXPECT_THAT(ticket("", "srun false || true"),
              StartsWith("none : the job completed; its script went on after rank 0 of step 0"));
  EXPECT_THAT(show(job, "").out, HasSubstr("on 1 node: COMPLETED\n"));
  EXPECT_EQ(show(job).json().at("state"), "completed");
  EXPECT_THAT(ticket("", "srun false || true; srun crasher"),
              StartsWith("application task.crashed: "));
  // Only perf, which needs root, sees the script's own child crash.
  EXPECT_THAT(ticket("", "srun false || true; crasher"),
              StartsWith(geteuid() == 0 ? "application task.crashed: "
                                        : "application task.failed: the batch script"));
}

TEST_F(JobEnds, ANodeWhoseSlurmdDiesIsNamedAndNotTheOneThatPrintsTheNotice) {
  // Else an answer from before n2 died, which the controller takes up late, brings it back.
  start_recorded(3, "ReturnToService=0");
  const int with_step = submit("-w n[1-2] -o out --no-requeue", "srun sleep 600");
  const int requeued = submit("-w n[1-2] -o /dev/null", "sleep 600");
  const int batch_on_it = submit("-w n[2-3] -o out3 --no-requeue", "srun sleep 600");
  const int alone = submit("-w n2 -o out4 --no-requeue", "sleep 600");
  for (const auto& [id, tasks] :
       {std::pair(with_step, 3U), {requeued, 1U}, {batch_on_it, 3U}, {alone, 1U}})
    wait_for_events(id, "task.start", tasks);
  kill(std::stoi(files().read("n2.pid")), SIGKILL);
  // What the controller does after SlurmdTimeout, which takes it over a minute at the least.
  must(run("scontrol update NodeName=n2 State=DOWN Reason='Not responding'"));
  for (const int id : {with_step, batch_on_it, alone}) {
    // One node's events can name n2 before another's bring Slurm's reason.
    wait_until("the reason has arrived", [&] { return contains(told(archived(id)), "(Not resp"); });
    const Json summary = archived(id);
    EXPECT_EQ(told(summary),
              "node slurm.node_failure: Slurm lost n2 (Not responding), and ended the job")
        << id;
    EXPECT_EQ(summary.at("slurm_state"), "NODE_FAIL");
    EXPECT_EQ(summary.at("verdict").at("nodes"), "n2");
  }
  EXPECT_THAT(told(archived(requeued)),
              HasSubstr("Slurm lost n2 (Not responding), and requeued the job"));
  wait_until("list has all four, also the one of which no node reported", [&] {
    const auto all = listed();
    return std::count_if(all.begin(), all.end(),
                         [](auto& one) { return contains(one, "Slurm lost n2"); }) == 4;
  });
}

TEST_F(JobEnds, AFailedPrologIsNoCancel) {
  start_recorded(3, "Prolog=" + files().write_script("prolog", "[ $SLURMD_NODENAME = n1 ]"));
  job = submit("-w n[1-2] -o out --no-requeue", "srun sleep 600");
  EXPECT_THAT(told(archived(job)),
              AllOf(StartsWith("node slurm.launch_failed: "), HasSubstr("Prolog failed on n2")));
  wait_until("list has it", [&] {
    return any_of(listed(), [](auto& one) { return contains(one, "Prolog failed on n2"); });
  });
  // No step begins, so only Slurm knows of it.
  const int alone = submit("-w n3 -o out --no-requeue", "true");
  wait_for_job_to_end(alone);
  EXPECT_EQ(told(archived(alone)), "node slurm.launch_failed: the Prolog failed on n3");
}

TEST_F(JobEnds, AnOutputFileThatCannotBeOpenedIsNoSuccess) {
  start_recorded(1);
  // Since 23.02 Slurm makes a missing folder where it can.
  job = submit("-o /proc/logs/out", "true");
  EXPECT_EQ(told(archived(job)),
            "application slurm.launch_failed: the batch script could not be launched on n1: cannot "
            "open the output file /proc/logs/out: No such file or directory");
  EXPECT_THAT(listed(), Contains(HasSubstr("/proc/logs/out")));
}

TEST_F(JobEnds, AStepThatOneNodeCannotLaunchIsNotTheOthersSigkill) {
  start_recorded(2);
  // srun waits for ever for the tasks that never started, so its user gives up.
  job = submit("-N2 -o out", "FAULT=refuse@user_init srun sleep 600");
  const std::string cause = "slurm slurm.launch_failed: step 0 could not be launched on n2";
  wait_for_events(job, "step.end", 1);
  wait_until("the running job has its cause",
             [&] { return starts_with(told(show(job).json()), cause); });
  must(run("scancel 1"));
  EXPECT_THAT(told(archived(job)), StartsWith(cause));
  EXPECT_THAT(archived(job).at("clean_nodes"), "");
  EXPECT_THAT(ticket("-N2", "FAULT=refuse@task_init srun -K sleep 600"),
              AllOf(StartsWith("slurm slurm.launch_failed: "),
                    HasSubstr("libfault_plugin.so failed in task_init")));
}

TEST_F(JobEnds, ARequeueIsNoCancelEvenWithoutOutput) {
  start_recorded(1);
  job = submit("-o /dev/null", "sleep 600");
  wait_for_events(job, "task.start", 1);
  must(run("scontrol requeuehold 1"));
  const Json summary = archived(job);
  EXPECT_THAT(told(summary), StartsWith("none job.ended: the job was requeued"));
  EXPECT_EQ(summary.at("slurm_state"), "REQUEUED");
}

TEST_F(JobEnds, ARunningJobShowsItsDeadAdapter) {
  start_recorded(1);
  hold_job(1, "true");
  EXPECT_THAT(told(show(1).json()), StartsWith("none "));
  sysfs("n1").set_link("mlx5_0", false);
  run("stepmortem-health --node n1 --check-only");
  EXPECT_THAT(told(show(1).json()), StartsWith("node port.down: "));
  log_in_kernel("n1", "mlx5_core 0000:3b:00.0: poll_health:834:(pid 0): Fatal error 1 detected");
  EXPECT_THAT(told(show(1).json()), StartsWith("node hca.fatal: "));
  EXPECT_EQ(show(1).json().at("slurm_state"), "RUNNING");
}

TEST_F(JobEnds, NoRecordSaysWhy) {
  start_recorded(1);
  must(run("srun true"));
  submit("-o /dev/null", "sleep 600");
  submit("--hold", "true");
  wait_for_events(2, "task.start", 1);
  wait_for_job_to_end(1);
  // A bundle needs a record, while `show` goes on without one.
  const std::tuple<int, const char*, const char*> cases[] = {
      {1, "COMPLETED on n1, and a job that ends well on one node is not archived", "job completed"},
      {2, "RUNNING on n1", "the job is running"},
      {3, "it is pending", "the job is pending: "},
      {4, "too long ago", ""}};
  for (const auto& [id, why, answer] : cases) {
    const Ran ran = on_login_node(format("bundle {}", id));
    EXPECT_EQ(ran.status, 1);
    EXPECT_THAT(ran.err, HasSubstr(why));
    const Ran shown = on_login_node(format("show {}", id));
    EXPECT_EQ(shown.status, id == 4 ? 1 : 0);
    EXPECT_THAT(shown.out, HasSubstr(answer));
  }
  must(run("scancel 3"));
  EXPECT_THAT(on_login_node("bundle 3").err, HasSubstr("CANCELLED, and gave it no node."));
  EXPECT_THAT(told(on_login_node("show 3 --json").json()),
              StartsWith("none : the job was cancelled before it started"));
}

TEST_F(JobEnds, AnArrayIsSummedUpByCause) {
  start_recorded(1);
  submit("--array=0-5 -o out.%a",
         "case $SLURM_ARRAY_TASK_ID in 0|2|3) python3 -c '{}[1]';; 4) exit 3;; esac");
  Json array;
  wait_until("the archive has the four that failed", [&] {
    const Ran shown = on_login_node("show 1 --json");
    if (shown.status != 0) return false;
    array = shown.json().value("array", Json::object());
    return int_at(array, "task_count") == 4 &&
           each(array.at("causes"), "blame") == Texts(2, "application");
  });
  EXPECT_THAT(each(array.at("causes"), "tasks"), ElementsAre("0,2-3", "4"));
  EXPECT_THAT(must(on_login_node("show 1")),
              HasSubstr("3  application  KeyError: 1 at <string>:1 (1_[0,2-3] on n1)"));
  // The node itself also has those that ended well, of which the last has the array's id.
  summary_of(1);
  const Json own = run("stepmortem --node n1 show 1 --json").json();
  EXPECT_EQ(own.at("alias"), "1_5");
  EXPECT_THAT(each(own.at("array").at("causes"), "tasks"), ElementsAre("0,2-3", "4", "1,5"));
}

TEST_F(JobEnds, ListWithoutTheRightToReadTheArchiveSaysSo) {
  SKIP_UNLESS_ROOT();
  must(run("mkdir -m 755 archive"));
  start_recorded(1);
  run("srun false");
  wait_until("the job is archived", [&] { return !listed().empty(); });
  const Ran ran = run(as(kNobody) + "stepmortem --node login list");
  EXPECT_EQ(ran.status, 1);
  EXPECT_EQ(ran.out, "");
  EXPECT_THAT(ran.err, HasSubstr("Permission denied"));
}

TEST_F(JobEnds, AnXidCountsAgainstTheJobWhoseProcessItNamesAndNotItsNeighbour) {
  start_recorded(1);
  const auto waits_for = [](const char* file) {
    return format("until [ -e {} ]; do sleep 0.05; done; exit 1", file);
  };
  const int holder = submit("-o out1", waits_for("go"));
  const int neighbour = submit("-o out2", waits_for("later"));
  const int pid = wait_for_events(holder, "task.start", 1)[0].at("pid");
  for (const int id : {holder, neighbour}) wait_for_events(id, "fabric", 2);
  log_in_kernel(
      "n1",
      format("NVRM: Xid (PCI:0000:3b:00): 79, pid={}, name=python3, GPU has fallen off the bus.",
             pid));
  release();
  EXPECT_THAT(told(summary_of(holder)), StartsWith("node gpu.fault: "));
  files().write("later", "");
  EXPECT_THAT(told(summary_of(neighbour)), StartsWith("application task.failed: "));
}

}  // namespace
}  // namespace stepmortem::test
