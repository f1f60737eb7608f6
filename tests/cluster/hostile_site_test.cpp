// A site whose hooks punish whatever they did not expect. The same jobs run there with and without
// stepmortem, and all that the site can see must be the same.
#include "tests/cluster/cluster_test.h"

namespace stepmortem::test {
namespace {

// No other test runs as these, since the Epilog sees all of this machine's processes.
constexpr int kNews = 9, kUucp = 10;

class HostileSite : public SlurmCluster {
 public:
  explicit HostileSite(bool has_stepmortem) : has_stepmortem_(has_stepmortem) {
    must(run(
        "mkdir -m 1777 home scratch scratch/{n1,n2} tmp; touch hooks.log; chmod 666 hooks.log"));
    if (!has_stepmortem) files().remove("plugstack.conf");
    files().append("plugstack.conf", format("required {} {}\n", built("tests/libsite_plugin.so"),
                                            files().path("hooks.log")));
    configure(format("ArchiveDir={}\nNodeName=login UserQueries=yes", files().path("archive")));
    files().write("with-spank-prolog", "");
    if (has_stepmortem) add_accounting();
    for (const char* node : {"n1", "n2"}) sysfs(node).add_infiniband_port("mlx5_0");
    start(2, write_hooks());
    if (!has_stepmortem) return;
    add_sshd();
    for (const char* node : {"n1", "n2", "login"}) start_recorder(node);
  }

  int submit_as(int uid, const std::string& options, const std::string& script) const {
    return std::stoi(must(run(format("cd home; {} sbatch --parsable -o out.%j {} --wrap {}",
                                     as(uid), options, quote(script)))));
  }

  // Job 1 lives all the while, with a checkpoint in scratch. `meanwhile` gets the id of a failed
  // job.
  void run_jobs(const std::function<void(int failed)>& meanwhile) const {
    files().write("home/train.py", R"(
import os, time
here = os.environ["SCRATCH"] + "/" + os.environ["SLURMD_NODENAME"] + "/1"
open(here + "/checkpoint", "w").write("kept")
open(os.environ["TMPDIR"] + "/part", "w").write("kept")
open("running." + os.environ["SLURM_PROCID"], "w")
open("release" + os.environ["SLURM_PROCID"]).read()
print(open(here + "/checkpoint").read(), open(os.environ["TMPDIR"] + "/part").read())
)");
    must(run("mkfifo -m 666 home/release{0,1}"));
    submit_as(kNews, "-N2", format("SCRATCH={} srun python3 train.py", files().path("scratch")));
    wait_until("job 1 runs", [&] { return run("ls home/running.{0,1}").status == 0; });
    int failed = 0;
    for (const char* script : {"seq 60000; python3 -c 'raise KeyError(7)' 2>&1 | tail -1; exit 1",
                               "srun --stepmortem=quiet crasher 2> /dev/null"}) {
      const std::string option = "--stepmortem=quiet ";
      std::string plain = script;
      if (!has_stepmortem_ && contains(plain, option))
        plain.erase(plain.find(option), option.size());
      wait_for_job_to_end(failed = submit_as(kUucp, "-w n2", plain));
    }
    meanwhile(failed);
    must(run("echo > home/release0; echo > home/release1"));
    wait_for_job_to_end(1);
  }

  std::string all_that_the_site_sees() const {
    return must(
        run("sort hooks.log; find scratch tmp | sort; md5sum home/out.*; sinfo -hN -o '%N %t %E'; "
            "squeue -h -t all -S i -o '%i %T'"));
  }

 private:
  std::string write_hook(const std::string& name, const std::string& body) const {
    return format(
        "{}={}\n", name,
        files().write_script(
            name,
            format(
                "cd {0}; export PATH={1}:/usr/bin:/bin SLURM_CONF={0}/slurm.conf\n"
                "echo {2} $SLURMD_NODENAME $SLURM_JOB_ID $SLURM_STEP_ID $(id -u) >> hooks.log\n{3}",
                files().path(), built("daemons/run"), name, body)));
  }

  std::string write_hooks() const {
    const auto gate =
        format("{} --prolog --config stepmortem.conf\n", built("sbin/stepmortem-health"));
    // The Epilog looks for a while, as a slow one would. It sees the other node's tasks too, so it
    // goes by our names.
    return "PrologFlags=Alloc\n" + write_hook("Prolog", (has_stepmortem_ ? gate : "") + R"(
      scontrol show job $SLURM_JOB_ID > /dev/null || exit 1
      rm -rf scratch/$SLURMD_NODENAME/$SLURM_JOB_ID; mkdir -p -m 777 scratch/$SLURMD_NODENAME/$SLURM_JOB_ID)") +
           write_hook("TaskProlog", R"(
      task=$PWD/tmp/${SLURM_JOB_ID:+$SLURM_JOB_ID.$SLURM_STEP_ID.$SLURM_PROCID}
      mkdir -p $task; echo export TMPDIR=$task)") +
           write_hook("TaskEpilog",
                      "rm -rf tmp/${SLURM_JOB_ID:+$SLURM_JOB_ID.$SLURM_STEP_ID.$SLURM_PROCID}") +
           write_hook("Epilog", R"(
      rm -rf scratch/$SLURMD_NODENAME/$SLURM_JOB_ID
      for look in 1 2 3 4 5 6 7 8 9 10; do
        left=$(ps -o comm= -u $SLURM_JOB_UID -U $SLURM_JOB_UID | grep -e stepmortem -e py-spy)
        [ ! "$left" ] || { echo leftovers: $left >> hooks.log; exit 1; }
      done)");
  }

  const bool has_stepmortem_;
};

TEST(HostileSites, SeeNothingOfAnyCommandOrFeature) {
  SKIP_UNLESS_ROOT();
  const HostileSite without(false);
  without.run_jobs([](int /*failed*/) {});
  const HostileSite with(true);
  with.run_jobs([&](int failed) {
    const auto on_login = [&](const std::string& command) {
      return must(with.run("stepmortem --node login " + command));
    };
    for (const char* node : {"n1", "n2"}) {
      must(with.run_health_check(node));
      must(with.run(format("stepmortem-health --check-only --node {}", node)));
      with.run(format("stepmortem doctor --node {}", node));
    }
    EXPECT_THAT(to_line(with.summary_of(2).at("verdict")), HasSubstr("KeyError: 7"));
    EXPECT_THAT(to_line(with.summary_of(failed).at("crashes")), HasSubstr("update_cell"));
    wait_until("py-spy has run", [&] { return contains(on_login("stacks 1"), "train.py:7"); });
    EXPECT_THAT(on_login("show 1 --collect"), HasSubstr("the job is running"));
    EXPECT_THAT(on_login("fleet --collect"), StartsWith("2 nodes: 2 ok"));
    EXPECT_THAT(on_login("doctor"), HasSubstr("n1 answers through ssh"));
    wait_until("the jobs are listed", [&] { return contains(on_login("list"), "crashed"); });
    for (const char* command :
         {"fleet", "node n1", "node n2 --collect", "show 2", "show 3 --html", "top", "annotate",
          "bundle 3 -o b.tar.gz", "bundle 1 --collect --redact -o b.tar.gz", "explain home/out.2"})
      on_login(command);
    must(with.run("stepmortem --node n1 export 1"));
    must(with.run(as(kUucp) + "stepmortem --node login show 2"));
  });
  EXPECT_EQ(with.all_that_the_site_sees(), without.all_that_the_site_sees());
  EXPECT_EQ(with.files().read("home/out.1"), "kept kept\nkept kept\n");
  EXPECT_THAT(with.all_that_the_site_sees(),
              AllOf(HasSubstr("spank job_prolog 3"), HasSubstr("TaskEpilog n2 1 0 9"),
                    HasSubstr("n2 idle none")));
}

}  // namespace
}  // namespace stepmortem::test
