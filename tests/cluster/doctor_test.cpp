#include "tests/cluster/cluster_test.h"

namespace stepmortem::test {
namespace {

class Doctor : public ClusterTest {
 protected:
  std::string good_settings() {
    return format("HealthCheckProgram={}\nHealthCheckInterval=120\n", files().path("health"));
  }

  // What is wrong, and each must come with its fix.
  Texts problems(const std::string& status = "fail") {
    const Ran ran = run("stepmortem doctor --node n1 --json");
    const Json report = ran.json();
    Texts found;
    for (const Json& check : report.at("checks")) {
      EXPECT_EQ(text_at(check, "fix").empty(), check.at("status") == "ok") << check;
      if (check.at("status") == status) found.push_back(check.at("summary"));
    }
    if (status == "fail") {
      EXPECT_EQ(ran.status, found.empty() ? 0 : 1);
    }
    return found;
  }
};

TEST_F(Doctor, FindsEachMistakeAboutThePlugin) {
  start(1, good_settings());
  start_recorder("n1");
  EXPECT_THAT(problems(), IsEmpty());
  const auto plugin = built("lib/stepmortem/spank_stepmortem.so");
  const auto config = " config=" + files().path("stepmortem.conf");

  files().write("plugstack.conf", "#optional " + plugin + "\ninclude more/*.conf\n");
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("not listed")));
  files().write("more/ours.conf", "optional " + plugin + config);
  EXPECT_THAT(problems(), IsEmpty());
  files().write("more/ours.conf", "optional " + plugin);
  EXPECT_THAT(problems(),
              ElementsAre(HasSubstr("the plugin reads /etc/stepmortem/stepmortem.conf")));

  must(run("echo 'unsigned plugin_version = 0x140b09;' | cc -shared -xc - -o spank_stepmortem.so"));
  files().write("more/ours.conf", "optional " + files().path("spank_stepmortem.so") + config);
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("built for Slurm 20.11")));
}

TEST_F(Doctor, FindsThatNothingIsSetUp) {
  start(1);
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("HealthCheckProgram is not set"),
                                      HasSubstr("HealthCheckInterval is 0"),
                                      HasSubstr("recorder is not running")));
}

TEST_F(Doctor, FindsANodeStateThatWouldNeverUndrainAndProgramsThatReadOtherFiles) {
  // Only the name: slurmd runs it, and the real one would check this machine and ask its Slurm.
  const auto program = files().write_script("stepmortem-health", "");
  start(1, format("HealthCheckProgram={}\nHealthCheckInterval=120\nHealthCheckNodeState=ALLOC,"
                  "NONDRAINED_IDLE",
                  program));
  const auto recorder = run_in_background(
      "cp stepmortem.conf other.conf; exec stepmortem-recorder --node n1 --config other.conf");
  wait_until("the recorder is up",
             [&] { return path_exists(files().path("run.n1/recorder.json")); });
  EXPECT_THAT(
      problems(),
      ElementsAre(HasSubstr("the health check reads /etc"), HasSubstr("never checked again"),
                  HasSubstr("the recorder reads " + files().path("other.conf"))));
}

TEST_F(Doctor, FindsARecorderWithAnotherNameForTheNode) {
  configure("RunDir=" + files().path("run"));
  start(1, good_settings());
  start_recorder("host7");
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("takes this node for host7")));
}

TEST_F(Doctor, FindsASlurmdThatWouldLoseTheLineOfAFailedEpilog) {
  start(1, good_settings());
  const auto is_warned_after = [&](const std::string& change) {
    must(run(change + " && scontrol reconfigure"));
    return any_of(problems("warn"), [](const auto& seen) { return contains(seen, "loses lines"); });
  };
  EXPECT_FALSE(is_warned_after("true"));
  EXPECT_EQ(is_warned_after("sed -i /^SlurmdLogFile=/d slurm.conf"),
            contains(must(run("slurmd -V")), " 22."));
  EXPECT_FALSE(is_warned_after("echo SlurmdSyslogDebug=error >> slurm.conf"));
}

TEST_F(Doctor, FindsUnsafeFoldersAndMissingWitnesses) {
  SKIP_UNLESS_ROOT();
  start(1, good_settings());
  sysfs("n1").add_infiniband_port("mlx5_0");
  sysfs("n1").add_ipoib("ib0", "mlx5_0");
  const auto recorder = run_in_background(
      "exec setpriv --bounding-set=-sys_admin,-perfmon,-sys_nice stepmortem-recorder --node n1");
  wait_until("the recorder is up",
             [&] { return path_exists(files().path("run.n1/recorder.json")); });
  must(run("chmod 777 spool.n1; mkdir archive"));
  configure(format("ArchiveDir={}\nArchiveUser=nobody", files().path("archive")));
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("world-writable"), HasSubstr("Permission denied")));
  EXPECT_THAT(problems("warn"),
              testing::IsSupersetOf({HasSubstr("get no stack"), HasSubstr("group table of ib0"),
                                     HasSubstr("subnet administrator"),
                                     HasSubstr("refused the recorder real-time")}));
}

}  // namespace
}  // namespace stepmortem::test
