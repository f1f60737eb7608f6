// What `show` gets from Slurm itself: with nothing installed, and beside the nodes' records.
#include <csignal>

#include "tests/cluster/site_test.h"

namespace stepmortem::test {
namespace {

class FromSlurm : public SiteTest {
 protected:
  // The user has the binary and Slurm's commands on the PATH, and no configuration.
  Ran bare(const std::string& arguments, int uid = kAnn) const {
    return run(format("{} env -u STEPMORTEM_CONF stepmortem show {}", as(uid), arguments));
  }
  Json bare_json(int id) const { return bare(format("{} --json", id)).json(); }
  std::string bare_text(int id) const { return must(bare(std::to_string(id))); }

  int submit_script(const std::string& name, const std::string& text) const {
    files().write("home/" + name, "#!/bin/bash\n" + text + "\n");
    return std::stoi(must(run(format("cd home; {} sbatch --parsable {}", as(kAnn), name))));
  }
  void wait_for_state(const std::string& id, const std::string& state) const {
    wait_until(format("job {} is {}", id, state), [&] {
      return must(run(format("squeue -h -t all -j {} -o %T | sort -u", id))) == state;
    });
  }
  int ended_as(const std::string& state, int id) const {
    wait_for_state(std::to_string(id), state);
    return id;
  }
  void wait_for_accounts(int id, const std::string& state) const {
    wait_until("slurmdbd has it",
               [&] { return contains(run(format("sacct -XnP -j {} -o State", id)).out, state); });
  }
  void make_controller_forget() {
    const int controller = std::stoi(files().read("slurmctld.pid"));
    kill(controller, SIGKILL);
    wait_until("the controller is gone", [&] { return !is_alive(controller); });
    launch("exec slurmctld -D -c");
    wait_until("the controller is back",
               [&] { return contains(run("squeue -j 1 2>&1").out, "Invalid job id"); });
  }
};

TEST_F(FromSlurm, AUserWithNothingInstalledGetsAnAnswerForEveryJob) {
  files().write("plugstack.conf", "");
  add_accounting();
  start(2,
        "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n"
        "JobAcctGatherType=jobacct_gather/linux\nJobAcctGatherFrequency=1");
  must(run("scontrol create PartitionName=urgent Nodes=ALL PriorityTier=9"));
  const int preempted = submit_as(kAnn, "-w n2 -c4 -t 10", "sleep 600");
  const int raises = submit_script("train", "#SBATCH -w n1 -o %x-%3j.log\npython3 -c '{}[7]'");
  const int clean = submit_as(kAnn, "-w n1 --export=ALL,API_TOKEN=s3cr3t", "true");
  const int hides = submit_as(kAnn, "-w n1", "python3 -c '{}[8]'; echo done");
  const int crashes = submit_as(kAnn, "-w n1", "srun sh -c 'kill -SEGV $$'");
  const int cancelled = submit_as(kAnn, "-w n1", "sleep 600");
  const int waits = submit_as(kAnn, format("-d afterok:{}", raises), "true");
  const int secret = submit_as(kBob, "-w n1", "chmod 600 out.$SLURM_JOB_ID; python3 -c '{}[9]'");
  const int first = ended_as("FAILED", submit_as(kAnn, "-w n1 -o log", "python3 -c '{}[1]'"));
  EXPECT_THAT(bare_text(first), HasSubstr("KeyError: 1"));
  const int second = ended_as("FAILED", submit_as(kAnn, "-w n1 -o log", "python3 -c '{}[2]'"));
  wait_for_state(std::to_string(cancelled), "RUNNING");
  EXPECT_THAT(told(bare_json(cancelled)), "unknown : the job is running");
  must(run(format("scancel {}", cancelled)));
  wait_for_state(std::to_string(preempted), "RUNNING");
  const int urgent = submit_as(kBob, "-p urgent -w n2 -c4", "true");
  for (const int id : {raises, crashes, secret, second}) wait_for_accounts(id, "FAILED");
  for (const int id : {clean, hides, urgent}) wait_for_accounts(id, "COMPLETED");
  wait_for_accounts(cancelled, "CANCELLED");

  wait_until("the dependency has failed",
             [&] { return contains(bare_text(waits), "so it never runs"); });
  EXPECT_THAT(bare_text(waits),
              AllOf(HasSubstr("Blame: none"), HasSubstr(format("scancel {}", waits)),
                    HasSubstr(format("waits for job {} (afterok), which is FAILED", raises))));

  const auto expect_answers = [&] {
    EXPECT_THAT(bare_text(raises),
                AllOf(HasSubstr("Blame: unknown\nSeen:  KeyError: 7 at <string>:1"),
                      HasSubstr("Command: sbatch --parsable train"),
                      HasSubstr("Output:  " + files().path("home/train-002.log")),
                      HasSubstr("No node was watching")));
    EXPECT_THAT(must(bare(format("{} --html", raises))), HasSubstr("KeyError: 7"));
    EXPECT_EQ(bare_json(raises).at("no_record"), true);
    EXPECT_EQ(told(bare_json(clean)), "unknown : the job completed");
    EXPECT_THAT(bare_text(clean), AllOf(HasSubstr("API_TOKEN=***"), Not(HasSubstr("s3cr3t"))));
    EXPECT_THAT(told(bare_json(hides)), AllOf(StartsWith("unknown"), HasSubstr("KeyError: 8")));
    for (const char* step : {"", ".0"}) {
      EXPECT_THAT(must(bare(format("{}{}", crashes, step))),
                  HasSubstr("Seen:  step 0 (sh) was killed by SIGSEGV on n1"));
    }
    EXPECT_EQ(bare(format("{}.1", crashes)).status, 1);
    EXPECT_THAT(bare_text(cancelled), HasSubstr("It was cancelled by root (uid 0)"));
    EXPECT_THAT(bare_text(preempted),
                AllOf(HasSubstr(format("job {} of bin was the next to start", urgent)),
                      HasSubstr("used of 10 min asked"), HasSubstr("of 1 MiB asked")));
    EXPECT_THAT(bare_text(secret),
                AllOf(HasSubstr("exited with status 1"), HasSubstr("Permission denied"),
                      Not(HasSubstr("KeyError"))));
    EXPECT_THAT(must(bare(std::to_string(secret), kBob)), HasSubstr("KeyError: 9"));
    EXPECT_THAT(bare_text(first),
                AllOf(HasSubstr(format("job {} wrote to", second)), Not(HasSubstr("KeyError"))));
    EXPECT_EQ(bare("99").status, 1);
  };
  expect_answers();

  // A slurmdbd that hangs costs the details, and not the answer.
  const int slurmdbd = std::stoi(files().read("slurmdbd.pid"));
  kill(slurmdbd, SIGSTOP);
  EXPECT_THAT(bare_text(raises),
              AllOf(HasSubstr("KeyError: 7"), HasSubstr("sacct did not answer")));
  kill(slurmdbd, SIGCONT);

  make_controller_forget();
  expect_answers();

  // Root reads the output as the job's user, who cannot make it show a file of root's.
  const auto as_root = [&] { return must(on_login(format("show {}", raises))); };
  EXPECT_THAT(as_root(), HasSubstr("KeyError: 7"));
  must(run("cp home/train-002.log roots; chmod 600 roots; ln -sf ../roots home/train-002.log"));
  EXPECT_THAT(as_root(), AllOf(HasSubstr("Permission denied"), Not(HasSubstr("KeyError"))));
  configure("JobOutput=no");
  EXPECT_THAT(must(on_login(format("show {}", hides))), Not(HasSubstr("KeyError: 8")));
  EXPECT_EQ(on_login(format("bundle {}", hides)).status, 1);
}

TEST_F(FromSlurm, WithoutSlurmdbdAnIdGivesTheWholeJobWithOrWithoutRecords) {
  use_archive();
  must(run("mkdir -m 700 archive"));
  configure("NodeName=login UserQueries=yes");
  start_recorded(2);
  start_recorder("login");
  const int clean = ended_as("COMPLETED", submit_as(kAnn, "", "true"));
  const int hides = ended_as("COMPLETED", submit_as(kAnn, "", "python3 -c '{}[8]'; echo done"));
  const auto shown = [&](const auto& id, int uid = 0) {
    return on_login(format("show --json {}", id), uid).json();
  };

  const int whole = submit_script(
      "het",
      "#SBATCH -w n1\n#SBATCH hetjob\n#SBATCH -w n2\nsrun -K sleep 600 : python3 -c '{}[2]'");
  for (const int id : {whole, whole + 1}) summary_of(id);
  wait_until("both components are archived", [&] {
    return told(shown(whole)) == told(shown(format("{}+1", whole))) &&
           starts_with(told(shown(whole)), "application") &&
           contains(told(shown(whole)), "KeyError");
  });
  EXPECT_THAT(told(shown(whole, kAnn)), HasSubstr("KeyError: 2 at <string>:1, rank 0 on n2"));
  EXPECT_EQ(shown(whole).at("job"), whole);
  EXPECT_THAT(each(shown(whole).at("components"), "nodes"), ElementsAre("n1", "n2"));
  EXPECT_FALSE(shown(format("{}+0", whole)).contains("components"));
  EXPECT_THAT(told(bare_json(whole)), AllOf(StartsWith("unknown"), HasSubstr("KeyError: 2")));

  // Each task takes a whole node, and waits until the other node has one too.
  const auto sweep = [&](const std::string& fails_if) {
    const int array = submit_as(
        kAnn, "--array 0-3 -c4",
        format("touch at.$SLURM_ARRAY_JOB_ID.$SLURM_ARRAY_TASK_ID; until [ -e "
               "at.$SLURM_ARRAY_JOB_ID.$((SLURM_ARRAY_TASK_ID ^ 1)) ]; do sleep 0.05; done; "
               "if {}; then python3 -c '{{}}[3]'; fi",
               fails_if));
    wait_for_job_to_end(array);
    return array;
  };
  const int on_one = sweep("[ $SLURMD_NODENAME = n2 ]");
  for (const auto& text : {must(on_login(format("show {}", on_one))), bare_text(on_one)}) {
    EXPECT_THAT(
        text, AllOf(HasSubstr("Tasks fail only on n2: 2 of 2 failed there, while 2 passed on n1."),
                    HasSubstr("KeyError: 3")));
  }
  const int on_both = sweep("[ $SLURM_ARRAY_TASK_ID -lt 2 ]");
  EXPECT_FALSE(shown(on_both).at("array").contains("fails_only_on"));
  EXPECT_THAT(must(bare(format("{}_1", on_both))), HasSubstr("Seen:  KeyError: 3"));
  const int held = submit_as(kAnn, "--array 0-3 --hold", "true");
  for (const char* task : {"", "_2"})
    EXPECT_THAT(must(bare(format("{}{}", held, task))), HasSubstr("its user has held it"));

  // Only an archive that was searched can vouch for a job that ended well.
  wait_until("the archive would have the job",
             [&] { return starts_with(told(shown(clean)), "none"); });
  EXPECT_THAT(told(shown(clean, kAnn)), StartsWith("none"));
  EXPECT_THAT(told(shown(clean, kBob)), StartsWith("unknown"));
  EXPECT_THAT(told(bare_json(clean)), StartsWith("unknown"));
  EXPECT_THAT(told(shown(hides, kAnn)), AllOf(Not(StartsWith("none")), HasSubstr("KeyError: 8")));

  const int wide = ended_as("COMPLETED", submit_as(kAnn, "-N2", "srun true"));
  wait_until("both nodes have reported", [&] { return shown(wide).at("clean_nodes") == "n[1-2]"; });
  EXPECT_THAT(told(shown(wide)), StartsWith("none"));

  const int raises = submit_as(kAnn, "", "python3 -c '{}[4]'");
  wait_until_archived(raises);
  const auto is_padded = testing::ContainsRegex("Fabric:|Then:|Steps:");
  EXPECT_THAT(must(on_login(format("show {}", raises))),
              AllOf(Not(is_padded), HasSubstr("Folder:  " + files().path("home"))));
  EXPECT_THAT(must(on_login(format("show {} --full", raises))),
              AllOf(HasSubstr("Fabric:"), HasSubstr("Then:"), HasSubstr("Steps:")));

  const int cancelled = submit_as(kAnn, "-N2", "srun sleep 600");
  wait_for_events(cancelled, "task.start", 3);
  must(run(format("scancel {}", cancelled)));
  wait_until_archived(cancelled);
  EXPECT_THAT(
      must(on_login(format("show {}", cancelled))),
      AllOf(HasSubstr("0      cancelled"), Not(HasSubstr("failed")), Not(HasSubstr("#1 "))));
}

}  // namespace
}  // namespace stepmortem::test
