// The verdict quotes what real programs say as they fail.
#include "tests/cluster/ticket_test.h"
#include "tests/support/private_mounts.h"

namespace stepmortem::test {
namespace {

using testing::EndsWith;

class ProgramErrors : public TicketTest {
 protected:
  static std::string mpirun(const std::string& program) {
    return format(". {}; mpirun --map-by node {}", source("tests/support/testbed/mpi.sh"), program);
  }
};

TEST_F(ProgramErrors, APythonExceptionIsQuotedWithItsRankAndNotRepeated) {
  start_recorded(3);
  files().write("train.py",
                "import os\nif os.environ['SLURM_PROCID'] == '2':\n    {}['learning_rate']\n");
  EXPECT_EQ(ticket("-N3 -J sweep", "srun python3 train.py"),
            "application process.exception: KeyError: 'learning_rate' at train.py:3, rank 2 on n3");
  const auto text = show(job, "").out;
  EXPECT_THAT(text,
              AllOf(StartsWith("Job 1 \"sweep\" ("), HasSubstr("on 3 nodes: FAILED\n"),
                    HasSubstr("(by the job's own output)"),
                    HasSubstr("Output:  " + files().path("out.1")), Not(HasSubstr("Also seen"))));
  EXPECT_EQ(text.find("KeyError"), text.rfind("KeyError", text.find("Output:")));
}

TEST_F(ProgramErrors, CompiledProgramsSayWhatTheirRunTimeLibraryDid) {
  start_recorded(1);
  EXPECT_THAT(
      ticket("", "srun crasher throw"),
      AllOf(StartsWith("application process.exception: crasher (rank 0) crashed with SIGABRT"),
            HasSubstr("Uncaught std::out_of_range: vector::")));
  EXPECT_EQ(ticket("", "srun fortran_job read"),
            "application process.exception: Fortran runtime error: Cannot open file 'missing.dat': "
            "No such file or directory at fortran_job.f90:2, rank 0 on n1");
  must(
      run("echo 'int f(){return 0;}' | cc -shared -o libgone.so -xc -; echo 'int f(); int "
          "main(){return f();}' | cc -o needy -xc - -L. -lgone"));
  EXPECT_EQ(ticket("", "srun ./needy"),
            "application process.cannot_start: needy cannot load libgone.so: cannot open shared "
            "object file, rank 0 on n1");
  EXPECT_THAT(ticket("", "srun ./absent"), AllOf(StartsWith("application process.cannot_start: "),
                                                 HasSubstr("absent: No such file")));
  EXPECT_THAT(ticket("", "gmx_absent"),
              StartsWith("application process.cannot_start: The script could not run gmx_absent"));
}

TEST_F(ProgramErrors, AStackOverflowIsNamedWithItsLimit) {
  SKIP_UNLESS_ROOT();
  start_recorded(1);
  EXPECT_THAT(ticket("", "ulimit -s 2048; srun crasher overflow"),
              EndsWith("by a stack overflow (ulimit -s is 2048 KiB)"));
  EXPECT_THAT(ticket("", "ulimit -s 3072; crasher overflow"),
              EndsWith("by a stack overflow (ulimit -s is 3072 KiB)"));
  EXPECT_THAT(ticket("", "srun crasher"), Not(HasSubstr("overflow")));
}

TEST_F(ProgramErrors, StandardOutputIsReadTooAndItsLastErrorQuoted) {
  start_recorded(1);
  EXPECT_THAT(
      ticket("-e err",
             "echo a secret; yes on | head -5; echo 'ERROR: Unknown command: fixx'; exit 1"),
      EndsWith("its last error was \"ERROR: Unknown command: fixx\""));
  EXPECT_EQ(summary_of(job).at("stdout"), files().path("out.1"));
  EXPECT_THAT(must(run("stepmortem export --node n1 1")), Not(HasSubstr("secret")));
  EXPECT_THAT(
      ticket("", "echo 'solver: error: the mesh is open'; echo bye; exit 4"),
      EndsWith(
          "exited with status 4 on n1; its last error was \"solver: error: the mesh is open\""));
}

TEST_F(ProgramErrors, JobOutputNoReadsNothing) {
  configure("JobOutput=no");
  start_recorded(1);
  EXPECT_EQ(
      ticket("-e err", "echo ERROR: out; python3 -c '{}[1]' > own.log 2>&1; exit 4").find('"'),
      std::string::npos);
  EXPECT_THAT(events(job, "log"), IsEmpty());
}

TEST_F(ProgramErrors, AFullFileSystemIsNamed) {
  SKIP_UNLESS_ROOT();
  PrivateMounts mounts;
  must(run("mkdir small"));
  mounts.add("tmpfs", files().path("small"), "tmpfs", 0, "size=64k");
  start_recorded(1);
  files().write("save.py",
                "open('small/checkpoint', 'wb', 0).write(bytes(65536))\nopen('small/next', 'wb', "
                "0).write(b'x')\n");
  EXPECT_EQ(
      ticket("", "srun python3 save.py"),
      format(
          "storage storage.full: {} is full: No space left on device, at save.py:2, rank 0 on n1",
          files().path("small")));
  EXPECT_THAT(ticket("-o small/out", "echo result"),
              EndsWith("small, which holds the job's output, is full"));
}

TEST_F(ProgramErrors, UnderMpirunTheCauseIsTheProgramsOwnRank) {
  SKIP_UNLESS_ROOT();
  start_recorded(2);
  const std::string options = "-N2 -n4 --ntasks-per-node=2";
  // From Open MPI 5, the other ranks may abort when rank 1 is gone: in its TCP transport, or in
  // UCX's.
  const auto exited = ticket(options, mpirun("mpi_job . exit"));
  const bool others_aborted = starts_with(exited, "unknown collective.peer_lost: ") ||
                              ends_with(exited, "heard of was \"Rank 1 ended with exit code 7\"");
  if (!others_aborted || contains(must(run("HOME=. mpirun --version")), " 4.")) {
    // Its daemons may complain as they end, and that is then quoted.
    EXPECT_THAT(exited, StartsWith("application task.failed: rank 1 on n2 exited with status 7"));
  }
  EXPECT_EQ(ticket(options, mpirun("mpi_job . abort")),
            "application mpi.abort: MPI_Abort was called with code 3, rank 1 on n2; that followed "
            "\"ERROR: the mesh is not closed\"");
  EXPECT_EQ(
      ticket(options, mpirun("/usr/bin/python3 -m mpi4py " +
                             source("tests/support/programs/ranks.py") + " mpi")),
      "application process.exception: KeyError: 'learning_rate' at ranks.py:11, rank 2 on n1");
}

}  // namespace
}  // namespace stepmortem::test
