// Tests how the health check works with a site's other tools.
#include "tests/unit/healthcheck/node_test.h"

namespace stepmortem::test {
namespace {

class WithSiteTools : public NodeTest {
 protected:
  WithSiteTools() {
    sysfs.add_infiniband_port("mlx5_0");
    sysfs.add_infiniband_port("mlx5_1");
    sysfs.add_ipoib("ib0", "mlx5_0");
  }
};

TEST_F(WithSiteTools, PrintedPortLinesAreAConfigurationThatExpectsThosePorts) {
  sysfs.leave_uncabled("mlx5_1");
  const auto lines = must(run("stepmortem-health --print-config"));
  EXPECT_THAT(lines, HasSubstr("Port=mlx5_0:1 Rate=200\n"));
  configure(lines);
  sysfs.port("mlx5_0").set("rate", "100 Gb/sec (4X EDR)");
  EXPECT_THAT(check(), ElementsAre("port.degraded fail node"));
}

TEST_F(WithSiteTools, ChangesOfStateAreRecordedOnce) {
  for (const bool up : {true, false, false, true, true}) {
    sysfs.set_link("mlx5_1", up);
    check();
  }
  EXPECT_THAT(each(run("stepmortem node --json").json().at("events"), "status"),
              ElementsAre("fail", "ok"));
}

TEST_F(WithSiteTools, DamagedStateIsLearnedAnew) {
  check();
  must(run("for file in spool/state/* run/*.json; do echo '{\"ports\": [' > $file; done"));
  EXPECT_EQ(report().at("status"), "ok");
  sysfs.set_link("mlx5_1", false);
  EXPECT_THAT(check(), ElementsAre("port.down fail node"));
}

TEST_F(WithSiteTools, ABadConfigurationExitsWithThree) {
  configure("Port=mlx5_0:1 Rate=fast");
  const Ran ran = run("stepmortem-health --check-only");
  EXPECT_EQ(ran.status, 3);
  EXPECT_THAT(ran.err, testing::ContainsRegex("conf:5: .*fast"));
}

TEST_F(WithSiteTools, MetricsPassPromtoolWhateverADeviceIsCalled) {
  configure("MetricsFile=" + files.path("stepmortem.prom"));
  sysfs.add_infiniband_port("odd\"na\\me");
  check();
  sysfs.set_link("mlx5_1", false);
  check();
  const auto promtool = built("tools/usr/bin/promtool");
  EXPECT_EQ(must(run(promtool + " check metrics < stepmortem.prom 2>&1")), "");
  const auto metrics = files.read("stepmortem.prom");
  EXPECT_THAT(metrics, HasSubstr("\nstepmortem_health_status 2\n"));
  EXPECT_THAT(metrics, HasSubstr("\nstepmortem_recorder_up 0\n"));
  EXPECT_THAT(metrics, HasSubstr("\nstepmortem_port_active{device=\"mlx5_1\",port=\"1\"} 0\n"));

  const auto used = must(run(format("grep -o 'stepmortem_[a-z_]*' {} | sort -u",
                                    source("contrib/prometheus/stepmortem.rules.yml"))));
  for (const auto name : words(used)) EXPECT_THAT(metrics, HasSubstr(format("# TYPE {} ", name)));
}

TEST_F(WithSiteTools, TheAlertRulesFireWhenTheyShould) {
  const Ran ran = run(format("{} test rules {}", built("tools/usr/bin/promtool"),
                             source("tests/unit/healthcheck/alerts.yml")));
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
}

TEST_F(WithSiteTools, TheNhcCheckFailsOnlyForAFailure) {
  // NHC's die records the message and marks the node.
  const auto nhc = format(
      "die() {{ echo \"died: $2\"; }}; log() {{ echo \"$1\"; }}; . {}; "
      "check_stepmortem {}",
      source("contrib/nhc/stepmortem.nhc"), built("sbin/stepmortem-health"));
  EXPECT_EQ(must(run(nhc)), "");
  sysfs.port("mlx5_1").set("rate", "100 Gb/sec (4X EDR)");
  EXPECT_THAT(must(run(nhc)), testing::AllOf(HasSubstr("degraded"), Not(HasSubstr("died"))));
  sysfs.set_link("mlx5_1", false);
  const Ran failed = run(nhc);
  EXPECT_EQ(failed.status, 1);
  EXPECT_THAT(failed.out, StartsWith("died: mlx5_1:1 down"));
}

}  // namespace
}  // namespace stepmortem::test
