// The recorder as a site runs it: under systemd, and with its archive on NFS.
#include "tests/vm/node_test.h"

namespace stepmortem::test {
namespace {

class RealSite : public RealNodeTest {
 protected:
  static Ran services(const std::string& arguments) {
    return shell(format("{} {} {}", source("tests/vm/services"), built(""), arguments));
  }
};

TEST_F(RealSite, TheArchiveWorksOnRootSquashedNfsAndItsHangHoldsNobody) {
  must(services("nfs-mount"));
  configure_node("ArchiveDir=/mnt/archive\nArchiveUser=daemon");
  start_slurm();
  start_recorder("n1");
  const auto is_archived = [&](int job) {
    const Ran ran = run(format("stepmortem show {} --json --config archive-only.conf", job));
    return ran.status == 0 && !ran.json().contains("no_record");
  };
  files().write("archive-only.conf",
                "ArchiveDir=/mnt/archive\nArchiveUser=daemon\nSpoolDir=/nowhere\n");
  EXPECT_NE(shell("touch /mnt/archive/by-root").status, 0);
  run("srun false");
  wait_until("job 1 is archived", [&] { return is_archived(1); });

  must(services("nfs-away"));
  EXPECT_EQ(run("srun sh -c 'exit 3'").status, 3);
  wait_for_events(2, "fabric", 3);
  must(run_health_check("n1"));
  EXPECT_THAT(
      must(run("stepmortem show 2")),
      testing::AllOf(HasSubstr("exited with status 3"), HasSubstr("does not answer"),
                     HasSubstr("clush -N -w 'n1' stepmortem export 2 | stepmortem show -")));
  must(services("nfs-back"));
  wait_until("job 2 is archived", [&] { return is_archived(2); });
}

TEST_F(RealSite, ARankThatWaitsForADeadNfsServerPutsTheBlameOnStorage) {
  must(services("nfs-mount"));
  start_slurm();
  start_recorder("n1");
  must(services("nfs-away"));
  const int job = submit("-o out", "srun cat /mnt/checkpoint");
  wait_until("it has waited for long", [&] {
    const Json answer = parse_object(run(format("stepmortem stacks --json {}", job)).out);
    return answer.is_object() && any_of(answer.at("stacks"), [](const Json& stack) {
             return clock_at(stack, "still_us") > 10s;
           });
  });
  must(run(format("scancel {}", job)));
  const Json verdict = summary_of(job).at("verdict");
  must(services("nfs-back"));
  EXPECT_EQ(verdict.at("blame"), "storage");
  EXPECT_THAT(text_at(verdict, "summary"),
              StartsWith("rank 0 on n1 had waited in the kernel for NFS for at least "));
}

// Last, since systemd stays.
TEST_F(RealSite, TheUnitTakesStacksThroughRestartsOfSlurmdAndOfItself) {
  start_slurm();
  must(services("systemd " + files().path()));
  const auto systemctl = [&](const std::string& arguments) {
    return shell("systemctl " + arguments);
  };
  wait_until("the recorder is up", [] { return path_exists("/run/stepmortem/fabric.n1.json"); });

  must(run("install -o 65534 $(command -v crasher) ."));
  const auto job =
      run_in_background("WAIT_FOR=go srun --uid=65534 --gid=65534 ./crasher 2> err; touch over");
  wait_for_events(1, "fabric", 2);
  must(systemctl("restart slurmd"));
  must(systemctl("restart stepmortem-recorder"));
  wait_for_events(1, "step.note", 1);
  wait_until("it has found the task again, and has copied its program", [] {
    return contains(
        shell("ls -l /proc/$(systemctl show --value -p MainPID stepmortem-recorder)/fd").out,
        "memfd:crasher");
  });
  files().write("go", "");
  EXPECT_THAT(each(summary_of(1).at("crashes").at(0).at("frames"), "function"),
              Contains("solver::update_cell(int)"));
  EXPECT_THAT(show(1, "--full").out, HasSubstr("swib1:1 ACTIVE at 40 Gb/s, ib1 joined"));

  const auto crash = run_in_background("FAULT=xfree@task_exit srun true");
  EXPECT_THAT(wait_for_events(2, "crash.threads", 1)[0].at("threads"), Not(IsEmpty()));
  EXPECT_EQ(must(systemctl("show --value -p NRestarts stepmortem-recorder")), "0");
}

// These two need systemd too, so each is a suite with a boot of its own.
using RealJournal = RealSite;
using RealAutomount = RealSite;

TEST_F(RealJournal, TellsOfAnEpilogThatFailedUnderOurDrain) {
  configure_node("DrainAfter=0\nResumeAfter=0\nFlapLimit=100");
  // Slurm 22.05 drops lines on the other way to the journal, which is standard error.
  start_slurm("SlurmdSyslogDebug=error\nEpilog=" +
              files().write_script("epilog", "[ $SLURM_JOB_ID = 1 ]"));
  must(run("sed -i /^SlurmdLogFile=/d slurm.conf; scontrol reconfigure"));
  must(services("systemd " + files().path()));
  must(run_health_check("n1"));
  const auto end_job_under_our_drain = [&] {
    files().remove("go");
    const int job = submit("-o out", "until [ -e go ]; do sleep 0.2; done");
    wait_for_events(job, "task.start", 1);
    must(guest("cable pull"));
    wait_until("n1 is drained", [&] { return must(run_health_check("n1")), is_drained("n1"); });
    files().write("go", "");
    wait_for_job_to_end(job);
    must(guest("reset"));
    wait_until("the drain is no longer ours", [&] {
      return must(run_health_check("n1")), !contains(reason_of("n1"), "[stepmortem");
    });
  };
  end_job_under_our_drain();
  EXPECT_FALSE(is_drained("n1"));
  end_job_under_our_drain();
  EXPECT_THAT(reason_of("n1"), StartsWith("Epilog error"));
}

TEST_F(RealAutomount, AUsersQueryMountsAnArchiveThatHasExpired) {
  configure_node("ArchiveDir=/auto/archive\nUserQueries=yes");
  start_slurm();
  must(services("systemd " + files().path()));
  must(services("automount"));
  must(shell("mkdir -m 700 /auto/archive; systemctl restart stepmortem-recorder"));
  wait_until("the recorder is up", [] { return path_exists("/run/stepmortem/queries.sock"); });
  EXPECT_EQ(run(as(1) + "srun sh -c 'exit 3'").status, 3);
  summary_of(1);
  files().write("archive-only.conf", "Include stepmortem.conf\nSpoolDir=/nowhere\n");
  wait_until("the job is archived", [&] {
    return contains(run("stepmortem show 1 --config archive-only.conf").out, "rank 0 of step 0");
  });
  must(shell("rm -r /var/spool/stepmortem/jobs/1"));

  wait_until("it is unmounted", [] { return shell("systemctl stop auto.mount").status == 0; });
  ASSERT_EQ(must(shell("findmnt --noheadings --output FSTYPE /auto")), "autofs");
  EXPECT_THAT(must(run(as(1) + "stepmortem show 1")),
              HasSubstr("rank 0 of step 0 exited with status 3"));
}

}  // namespace
}  // namespace stepmortem::test
