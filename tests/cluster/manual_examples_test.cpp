// Runs the jobs of the manual's examples, and checks that the pages show what the commands print.
#include "tests/cluster/hang_test.h"
#include "tests/cluster/manual_example.h"

namespace stepmortem::test {
namespace {

class ManualExample : public HangTest {
 protected:
  void expect_as_shown(const std::string& command, int shown_job) const {
    expect_as_in_manual(*this, command, job, shown_job);
  }
};

TEST_F(ManualExample, TheFirstVerdict) {
  start_recorded(1);
  ticket("", "python3 -c '{}[42]'");
  expect_as_shown("show", 4211);
}

TEST_F(ManualExample, ACrash) {
  start_recorded(2);
  ticket("-J solver -N2 --ntasks-per-node 2", mpirun("mpi_job"));
  expect_as_shown("show", 101);
}

TEST_F(ManualExample, AnException) {
  start_recorded(2);
  must(run(format("cp {} .", source("tests/support/programs/train.py"))));
  ticket("-J train -N2 --ntasks-per-node 2", "srun python3 train.py");
  expect_as_shown("show", 102);
  job = submit(format("-J plot -d afterok:{}", job), "true");
  wait_until("Slurm has seen the failure",
             [&] { return contains(run("squeue -h -o %r").out, "NeverSatisfied"); });
  expect_as_shown("show", 107);
}

TEST_F(ManualExample, AHang) {
  start_recorded(2);
  start_job("-J solver -N2 --ntasks-per-node 2", mpirun("deadlock"));
  wait_until_still();
  expect_as_shown("stacks", 103);
  cancel();
  expect_as_shown("show", 103);
}

TEST_F(ManualExample, ADeadLink) {
  start_recorded(2);
  job = submit("-o out.%j -J solver -N2",
               "srun sh -c 'until [ -e go ]; do sleep 0.05; done; exit $SLURM_PROCID'");
  wait_for_events(job, "fabric", 6);
  sysfs("n2").set_link("mlx5_0", false);
  release();
  summary_of(job);
  expect_as_shown("show", 104);
}

TEST_F(ManualExample, ACrashOfSlurmstepd) {
  start_recorded(2);
  launch("FAULT=xfree@task_exit srun -J solver -N2 true");
  job = 1;
  wait_for_events(job, "record.end", 2);
  expect_as_shown("show", 105);
}

}  // namespace
}  // namespace stepmortem::test
