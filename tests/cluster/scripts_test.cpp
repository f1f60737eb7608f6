// Scripts as users write them: they run their programs without srun, send the output to files of
// their own, and end in `echo done`.
#include "tests/cluster/ticket_test.h"

namespace stepmortem::test {
namespace {

using testing::EndsWith;

constexpr const char* kKeyError = "python3 -c '{}[42]'";
constexpr const char* kClean = "none : every recorded task exited with status 0";

class Scripts : public TicketTest {
 protected:
  void SetUp() override {
    SKIP_UNLESS_ROOT();
    configure("ArchiveDir=" + files().path("archive"));
    must(run("mkdir archive"));
    start_recorded(1);
  }
  std::string record() const { return must(run(format("stepmortem export --node n1 {}", job))); }
};

TEST_F(Scripts, AFailureThatNothingRecoveredFromIsToldAndListed) {
  EXPECT_EQ(ticket("", format("{}; cp out.$SLURM_JOB_ID saved; echo done", kKeyError)),
            "application process.exception: the job completed, but KeyError: 42 at <string>:1, in "
            "the batch script on n1; the command that failed was python3");
  // Another node has only the archive to go by.
  wait_until("the job is listed", [&] {
    return contains(run("stepmortem list --node login --json").out, "KeyError: 42");
  });
  EXPECT_THAT(ticket("", format("{} 2>&1 | tee log", kKeyError)),
              StartsWith("application process.exception: the job completed, but KeyError"));
  EXPECT_THAT(ticket("", format("srun {}; echo done", kKeyError)),
              StartsWith("application process.exception: the job completed, but KeyError"));
  EXPECT_THAT(ticket("", "awk '{ print' /dev/null; echo done"),
              StartsWith("unknown task.failed: the job completed; its script went on after awk"));
  EXPECT_THAT(ticket("", "crasher; date"),
              StartsWith("application task.crashed: the job completed, but crasher crashed"));
  EXPECT_THAT(ticket("", "bash -c 'gmx_absent; echo done'"),
              AllOf(StartsWith("unknown task.failed: the job completed"),
                    HasSubstr("could not run gmx_absent")));
}

TEST_F(Scripts, AProbeThatIsHandledIsNobodysFaultAndLeavesNoText) {
  for (const char* script :
       {"python3 -c 'import absent' || echo no", "python3 -c '{}[1]' || echo no; exec perl -e 1",
        "python3 -c '{}[1]' || echo no; sort /dev/null",
        "perl -e 'print qq(3 samples failed\\n); exit 1' || true",
        "echo cache: No space left on device; grep -q x /dev/null; true", "crasher || perl -e 1",
        "perl -e 'print qq(on\\n) while 1' | head -1",
        "bash -c 'pigz_absent || echo using gzip; gzip < /dev/null | wc -c'",
        "python3 -c 'import os; os.system(\"crasher\")'", "echo secret; grep -q x /dev/null; true",
        "python3 -c 'import time; time.sleep(60)' & perl -e 'sleep 1'; kill $!"}) {
    EXPECT_THAT(ticket("", script), StartsWith("none : ")) << script;
    EXPECT_THAT(record(), Not(HasSubstr("secret"))) << script;
  }
  EXPECT_EQ(ticket("", "echo 'KeyError: 42'; perl -e 1"), kClean);
  EXPECT_THAT(record(), Not(HasSubstr("step.commands")));
  EXPECT_EQ(ticket("", "perl -e 'print \"ERROR: no mesh\\n\"; exit 3'; echo done"),
            "unknown task.failed: the job completed; its script went on after perl exited with "
            "status 3 on n1; "
            "its last error was \"ERROR: no mesh\"");
}

TEST_F(Scripts, AFaultOfTheSiteIsBlamedOnlyIfItBrokeAProgram) {
  const auto lose_gpu_under = [&](const char* commands) {
    job = submit("-o out.%j", format("touch $SLURM_JOB_ID.up; until [ -e $SLURM_JOB_ID.go ]; do "
                                     "sleep 0.05; done; {}; echo done",
                                     commands));
    wait_for_events(job, "fabric", 1);
    wait_until("it runs", [&] { return path_exists(files().path(format("{}.up", job))); });
    log_in_kernel("n1", "NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.");
    files().write(format("{}.go", job), "");
    return told(summary_of(job));
  };
  EXPECT_THAT(lose_gpu_under("perl -e 'exit 1'"),
              StartsWith("node gpu.fault: the job completed, but on n1, GPU 0000:3b:00"));
  EXPECT_EQ(lose_gpu_under("perl -e 1; grep -q x /dev/null"), kClean);
  EXPECT_THAT(ticket("", "perl -e 1; cp /etc/passwd /dev/full; echo done"),
              StartsWith("storage storage.full: the job completed, but No space left on device"));

  // The GPU is still gone when the next jobs begin.
  EXPECT_THAT(ticket("", "python3 -c 'raise RuntimeError(\"No CUDA GPUs are available\")'"),
              AllOf(StartsWith("node gpu.fault: "), HasSubstr("before the job began")));
  EXPECT_THAT(ticket("", kKeyError), StartsWith("application process.exception: "));
}

TEST_F(Scripts, WorkThatIsNotWaitedForIsTold) {
  const auto work = format("perl -e 'open F, \">$ENV{{SLURM_JOB_ID}}.up\"; sleep 3'");
  const auto* until_up = "until [ -e $SLURM_JOB_ID.up ]; do sleep 0.05; done";
  for (const char* launcher : {"srun", ""}) {
    EXPECT_THAT(ticket("", format("{} {} & {}", launcher, work, until_up)),
                AllOf(StartsWith("application task.killed: the job completed, but "),
                      EndsWith("the script ended without waiting for it")));
  }
  EXPECT_EQ(ticket("", "srun perl -e 1 & wait"), kClean);
}

TEST_F(Scripts, OutputIsFollowedIntoTheUsersOwnFile) {
  files().write("train.py", "import time\nprint('epoch 1', flush=True)\ntime.sleep(0.5)\n{}[42]\n");
  EXPECT_EQ(ticket("", "python3 train.py > train.log 2>&1"),
            "application process.exception: KeyError: 42 at train.py:4, in the batch script on n1; "
            "the command that failed was python3");
  EXPECT_THAT(show(job, "").out, AllOf(HasSubstr(files().path("train.log")), HasSubstr("epoch 1")));
  EXPECT_THAT(ticket("", "exec > all.log 2>&1; sleep 0.5; set -u; echo $SCRATCH_ABSENT"),
              HasSubstr("SCRATCH_ABSENT"));

  must(run("mkdir logs"));
  EXPECT_THAT(ticket("", "cat absent.in > logs/quick.log 2>&1"),
              HasSubstr("absent.in: No such file"));

  // A file that another job writes to at that moment is not this one's.
  const auto other = run_in_background(
      "sh -c 'while :; do echo No space left on device; sleep 0.002; done >> busy.log'");
  wait_until("it writes", [&] { return path_exists(files().path("busy.log")); });
  EXPECT_THAT(ticket("", "cat absent.in"),
              AllOf(StartsWith("application"), Not(HasSubstr("No space"))));

  // The error of an earlier job is not this one's.
  const auto* silent = "perl -e 'print \"step $_\\n\" for 1..5; sleep 1; exit 2'";
  EXPECT_THAT(ticket("", format("{} >> train.log 2>&1", silent)),
              AllOf(Not(HasSubstr("KeyError")), EndsWith("its last line was \"step 5\"")));
  // Standard output alone may be the user's data.
  ticket("", format("{} > data.txt", silent));
  EXPECT_THAT(record(), Not(HasSubstr("step 5")));
}

TEST_F(Scripts, TheFirstErrorIsGivenAsWellAsTheLast) {
  EXPECT_THAT(ticket("", "srun crasher; srun python3 -c 'open(\"result.dat\")'"),
              StartsWith("application task.crashed: crasher (rank 0) crashed with SIGSEGV"));
  EXPECT_THAT(ticket("", "srun crasher; srun true; srun python3 -c 'open(\"result.dat\")'"),
              StartsWith("application process.exception: FileNotFoundError"));
  EXPECT_THAT(ticket("", "cp absent.in here.in; python3 -c 'open(\"here.in\")'"),
              AllOf(HasSubstr("FileNotFoundError"), HasSubstr("that followed \"cp: cannot stat")));
}

TEST_F(Scripts, StatusesAndSignalsGetTheirUsualMeaning) {
  EXPECT_THAT(ticket("", "bash -c 'set -o pipefail; yes | head -1'"),
              HasSubstr("status 141 on n1, which stands for SIGPIPE"));
  EXPECT_THAT(ticket("", "sh -c 'echo ERROR: no convergence; kill -SEGV $$'"),
              HasSubstr("its last error was \"ERROR: no convergence"));
  ticket("", "kill -USR1 $$");
  EXPECT_THAT(text_at(summary_of(job).at("verdict"), "next"), HasSubstr("--signal"));
  ticket("", "kill -XCPU $$");
  EXPECT_THAT(text_at(summary_of(job).at("verdict"), "next"), HasSubstr("ulimit -t"));
}

TEST_F(Scripts, ALibraryThatWasOverwrittenUnderAProgramIsNamed) {
  files().write("user.c",
                "#include <stdlib.h>\nint f();\n"
                "int main(int n, char** word) { f(); system(word[1]); f(); abort(); }\n");
  must(
      run("echo 'int f(){return 0;}' | cc -shared -o libf.so -xc - && "
          "cc -o user user.c -L. -lf -Wl,-rpath,$PWD"));
  EXPECT_THAT(ticket("", "./user 'sleep 1.2; touch other.so'"),
              StartsWith("application task.crashed"));
  EXPECT_THAT(
      ticket("", "./user 'sleep 1.2; : > libf.so'"),
      AllOf(StartsWith("unknown task.crashed"), HasSubstr("libf.so was overwritten under it")));
}

TEST_F(Scripts, WhatIsQuotedIsMaskedAndNeverReachesAVendor) {
  EXPECT_THAT(ticket("", "echo password=S3CR; echo Mesh of Zanzibar is odd; exit 1"),
              EndsWith("its last line was \"Mesh of Zanzibar is odd\""));
  EXPECT_THAT(record(), AllOf(HasSubstr("password=***"), Not(HasSubstr("S3CR"))));
  const auto bundled = [&](const char* option) {
    return must(
        run(format("stepmortem bundle --node n1 {} {} -o b{}.tgz > /dev/null && tar -xOf b{}.tgz",
                   job, option, option, option)));
  };
  EXPECT_THAT(bundled(""), HasSubstr("Zanzibar"));
  EXPECT_THAT(bundled("--redact"), Not(HasSubstr("Zanzibar")));
}

}  // namespace
}  // namespace stepmortem::test
