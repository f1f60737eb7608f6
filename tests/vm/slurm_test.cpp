#include <sys/wait.h>

#include <csignal>

#include "tests/vm/node_test.h"

namespace stepmortem::test {
namespace {

using RealNode = RealNodeTest;

TEST_F(RealNode, TheSilentOutageDrainsTheNodeAndItsEndUndrainsIt) {
  configure_node("FabricDrainAfter=3\nResumeAfter=3");
  start_slurm(
      format("HealthCheckProgram={}\nHealthCheckInterval=4", built("sbin/stepmortem-health")));
  EXPECT_FALSE(is_drained("n1"));

  for (const char* step : {"sm-stop", "event reregister", "await unjoined"}) must(guest(step));
  wait_until("n1 is drained", [&] { return is_drained("n1"); });
  EXPECT_THAT(must(run("sinfo -R --noheader")), StartsWith("ib1 not joined"));

  must(guest("sm-continue"));
  wait_until("n1 is back", [&] { return !is_drained("n1"); });
  must(guest("await traffic"));
  wait_until("its history has both", [&] {
    return testing::Value(
        each(run("stepmortem node --node n1 --json").json().at("events"), "action"),
        testing::IsSupersetOf({"drain", "undrain"}));
  });
}

TEST_F(RealNode, ACrashedSlurmstepdLeavesItsCoreAndKernelLineAndOrphansAreFoundByCgroup) {
  start_slurm();
  start_recorder("n1");
  must(shell("echo 1 > /proc/sys/debug/exception-trace"));
  // The second task outlives slurmstepd in a session of its own.
  const auto job = run_in_background(
      "FAULT=xfree@task_exit srun -n2 sh -c 'if [ $SLURM_PROCID = 1 ]; then setsid -f sleep 600; "
      "touch detached; exec sleep 600; fi; until [ -e detached ]; do sleep 0.2; done'");
  const int slurmstepd = wait_for_events(1, "crash.threads", 1)[0].at("pid");
  EXPECT_TRUE(WCOREDUMP(wait_status_of_slurmstepd(slurmstepd)));
  EXPECT_THAT(must(shell("dmesg")), testing::ContainsRegex("segfault at 60 .* in libslurmfull"));

  wait_for_events(1, "fabric", 3);
  EXPECT_THAT(
      must(show(1, "--full")),
      testing::AllOf(HasSubstr("slurm_xfree"), HasSubstr("swib1:1 ACTIVE at 40 Gb/s, ib1 joined")));
  const Json orphans = report().at("findings").at(0);
  EXPECT_EQ(orphans.at("kind"), "slurm.orphans");
  EXPECT_EQ(orphans.at("count"), 2);
}

TEST_F(RealNode, ARequeuedJobIsNotTakenForItsFirstRunsOrphans) {
  configure_node("DrainAfter=0\nKillOrphans=yes");
  start_slurm("KillWait=1");
  const int job =
      submit("--requeue",
             "run=${SLURM_RESTART_COUNT:-0}; setsid -f sh -c \"echo \\$\\$ > daemon.$run; "
             "exec sleep 600\"; echo $$ > script.$run; exec sleep 600");
  const auto pid_in = [&](const std::string& file) {
    wait_until(file + " is written", [&] { return ends_with(files().read(file), "\n"); });
    return std::stoi(files().read(file));
  };
  const std::vector<int> first_run = {pid_in("script.0"), pid_in("daemon.0")};
  const int slurmstepd = wait_for_events(job, "step.start", 1)[0].at("pid");
  kill(slurmstepd, SIGKILL);
  wait_status_of_slurmstepd(slurmstepd);
  kill(first_run[0], SIGKILL);
  must(run(format("scontrol requeue {}", job)));
  hurry_requeued_job(job);
  const std::vector<int> second_run = {pid_in("script.1"), pid_in("daemon.1")};

  // The first run's daemon shares the cgroup, and is a true orphan.
  ASSERT_TRUE(is_alive(first_run[1]));
  const Json orphans = report().at("findings").at(0).at("fields").at("processes");
  ASSERT_EQ(orphans.size(), 1U) << to_line(orphans);
  EXPECT_EQ(orphans[0].at("pid"), first_run[1]);
  must(run_health_check("n1"));
  wait_until("the orphan is gone", [&] { return !is_alive(first_run[1]); });
  EXPECT_THAT(judged(report()), IsEmpty());
  for (const int pid : second_run) EXPECT_TRUE(is_alive(pid));
}

TEST_F(RealNode, AFullOrReadOnlySpoolCostsAJobOneLogLine) {
  configure_node("SpoolDir=/mnt/spool");
  must(shell("mount -t tmpfs -o size=64k,mode=755 none /mnt; ! cat /dev/zero > /mnt/filler"));
  start_slurm();
  start_recorder("n1");
  EXPECT_EQ(must(run("srun echo full 2>&1")), "full");
  wait_for_job_to_end(1);
  must(shell("mount --bind /mnt /mnt && mount -o remount,bind,ro /mnt"));
  EXPECT_EQ(must(run("srun echo read-only 2>&1")), "read-only");
  EXPECT_THAT(plugin_log("n1"), ElementsAre(HasSubstr("No space"), HasSubstr("Read-only")));
}

TEST_F(RealNode, DrainsAndWithheldDrainsReachSyslog) {
  const Background syslog("exec busybox syslogd -n -O /run/messages");
  wait_until("syslogd listens", [] { return path_exists("/dev/log"); });
  configure_node("DrainAfter=0\nMaxDrain=0");
  start_slurm();
  report();
  must(guest("cable pull"));
  must(run_health_check("n1"));
  configure_node("MaxDrain=1");
  wait_until("n1 is drained", [&] { return contains(must(run_health_check("n1")), "drained: "); });
  const auto messages = [] { return must(shell("cat /run/messages")); };
  wait_until("syslogd has the drain",
             [&] { return contains(messages(), "n1: drained: swib1:1 down"); });
  EXPECT_THAT(messages(), testing::ContainsRegex("daemon.crit.*n1: drain withheld"));
}

}  // namespace
}  // namespace stepmortem::test
