// Tests the health check on the sysfs layouts of several vendors.
#include "tests/unit/healthcheck/node_test.h"

namespace stepmortem::test {
namespace {

class HealthCheckFinds : public NodeTest {
 protected:
  const SysfsDirectory port = sysfs.add_infiniband_port("mlx5_0");
};

TEST_F(HealthCheckFinds, EveryPortThatWasActiveAndIsNot) {
  sysfs.add_infiniband_port("mlx5_1");
  sysfs.add_infiniband_port("mlx5_2");
  sysfs.add_roce_port("mlx5_3");
  configure("Port=mlx5_3:1");
  EXPECT_THAT(check(), IsEmpty());

  sysfs.set_link("mlx5_0", false);
  sysfs.port("mlx5_1").set("state", "2: INIT");
  sysfs.adapter("mlx5_2").remove();
  sysfs.set_link("mlx5_3", false);
  EXPECT_THAT(check(), ElementsAre("port.down fail node", "port.no_sm fail fabric",
                                   "port.missing fail node", "port.down fail node"));
  EXPECT_EQ(first_summary(), "mlx5_0:1 down: state DOWN (Polling), expected ACTIVE");
}

TEST_F(HealthCheckFinds, ANodeWhoseOnlyInfiniBandPortNeverWorked) {
  sysfs.set_link("mlx5_0", false);
  EXPECT_THAT(check(), ElementsAre("port.down fail node"));
}

TEST_F(HealthCheckFinds, AConfiguredPortThatWasNeverThere) {
  configure("Port=mlx5_7:1");
  EXPECT_THAT(first_summary(), StartsWith("mlx5_7:1 missing"));
}

TEST_F(HealthCheckFinds, AnAdapterWhoseDriverIsGone) {
  check();
  files.remove("root/sys/class/infiniband");
  EXPECT_THAT(check(), ElementsAre("port.missing fail node"));
}

TEST_F(HealthCheckFinds, OneLaneAndARateBelowTheConfiguredOneAsFailures) {
  port.set("rate", "50 Gb/sec (1X HDR)");
  EXPECT_THAT(check(), ElementsAre("port.degraded fail node"));
  port.set("rate", "200 Gb/sec (4X HDR)");
  configure("Port=mlx5_0:1 Rate=400");
  EXPECT_THAT(check(), ElementsAre("port.degraded fail node"));
  EXPECT_THAT(first_summary(), HasSubstr("200 Gb/s (4X), expected 400 Gb/s as configured"));
}

TEST_F(HealthCheckFinds, ARateBelowItsEarlierOneAsAWarning) {
  check();
  port.set("rate", "100 Gb/sec (4X EDR)");
  EXPECT_THAT(check(), ElementsAre("port.degraded warn node"));
  EXPECT_THAT(first_summary(), HasSubstr("expected 200 Gb/s as it was before"));
}

TEST_F(HealthCheckFinds, ARateBelowItsLikeSiblingsAsAWarning) {
  sysfs.add_infiniband_port("mlx5_1");
  sysfs.add_infiniband_port("mlx5_2").set("rate", "100 Gb/sec (2X HDR)");
  EXPECT_THAT(check(), ElementsAre("port.degraded warn node"));
  sysfs.adapter("mlx5_2").set("board_id", "MT_0000000010");
  EXPECT_THAT(check(), IsEmpty());
}

TEST_F(HealthCheckFinds, PcieBelowWhatBothEndsSupport) {
  const auto function = sysfs.add_pci_function("mlx5_0", "0000:3b:00.0");
  function.set("current_link_width", "8");
  EXPECT_THAT(check(), ElementsAre("hca.pcie warn node"));
  function.set("../max_link_width", "8");
  EXPECT_THAT(check(), IsEmpty());
}

TEST_F(HealthCheckFinds, FlapsBetweenTwoRuns) {
  check();
  port.set("counters/link_downed", "3");
  EXPECT_THAT(check(), ElementsAre("port.flapping fail node"));
}

TEST_F(HealthCheckFinds, AnInterfaceThatHasNotJoinedThoughItHasCarrier) {
  sysfs.add_ipoib("ib0", "mlx5_0");
  sysfs.set_driver_table("ib0", true);
  EXPECT_THAT(check(), IsEmpty());
  sysfs.set_driver_table("ib0", false);
  EXPECT_THAT(check(), ElementsAre("ipoib.not_joined fail fabric"));
  const Json fields = report().at("findings")[0].at("fields");
  EXPECT_EQ(fields.at("interface"), "ib0");
  EXPECT_EQ(fields.at("device"), "mlx5_0");
  EXPECT_EQ(fields.at("port"), 1);
}

TEST_F(HealthCheckFinds, WithTheSeverityThatTheSiteChose) {
  configure("Severity=port.down:warn");
  sysfs.set_link("mlx5_0", false);
  EXPECT_THAT(check(), ElementsAre("port.down warn node"));
}

TEST_F(HealthCheckFinds, AnUnreadableStateAsUnknownAndNotAsDown) {
  check();
  port.set("state", "garbage");
  EXPECT_EQ(report().at("status"), "unknown");
  EXPECT_THAT(check(), IsEmpty());
}

class StaysQuiet : public NodeTest {
 protected:
  // It checks twice, because the second run also has what the first one learned.
  void expect_ok() {
    for (int run = 0; run < 2; ++run) {
      const Json found = report();
      EXPECT_EQ(found.at("status"), "ok") << to_line(found);
    }
  }
};

TEST_F(StaysQuiet, WithNoRdmaDevice) {
  expect_ok();
}

TEST_F(StaysQuiet, ForAnUncabledSecondPortWithItsInterfaceUp) {
  sysfs.add_infiniband_port("mlx4_0", 1);
  sysfs.add_infiniband_port("mlx4_0", 2).set("rate", "10 Gb/sec (4X SDR)");
  sysfs.leave_uncabled("mlx4_0", 2);
  sysfs.add_ipoib("ib0", "mlx4_0", 1);
  sysfs.add_ipoib("ib1", "mlx4_0", 2).set("carrier", "0");
  expect_ok();
}

TEST_F(StaysQuiet, ForAnInterfaceThatTheAdminLeftDown) {
  sysfs.add_infiniband_port("mlx5_0");
  sysfs.add_ipoib("ib0", "mlx5_0").set("flags", "0x1002").remove("carrier");
  expect_ok();
}

TEST_F(StaysQuiet, ForRoceAndForTheBondThatTakesItsPlace) {
  sysfs.add_roce_port("mlx5_0");
  sysfs.add_roce_port("mlx5_1");
  sysfs.add_roce_port("irdma0").set("state", "1: DOWN");
  sysfs.adapter("irdma0").remove("board_id");
  expect_ok();
  sysfs.adapter("mlx5_0").remove();
  sysfs.adapter("mlx5_1").remove();
  sysfs.add_roce_port("mlx5_bond_0");
  expect_ok();
}

TEST_F(StaysQuiet, ForAnAdapterThatWasRenamed) {
  sysfs.add_infiniband_port("mlx5_0");
  sysfs.add_pci_function("mlx5_0", "0000:3b:00.0");
  expect_ok();
  must(run("cd root/sys/class/infiniband && mv mlx5_0 ibp59s0"));
  expect_ok();
}

TEST_F(StaysQuiet, ForEfaAndOmniPath) {
  configure("SubnetQueries=yes");
  sysfs.add_roce_port("efa_0").set("link_layer", "Unknown").remove("counters");
  sysfs.add_infiniband_port("hfi1_0").set("rate", "100 Gb/sec (4X EDR)");
  sysfs.add_ipoib("ib0", "hfi1_0");
  expect_ok();
}

TEST_F(StaysQuiet, ForVirtualFunctionsThatComeAndGo) {
  sysfs.add_infiniband_port("mlx5_0");
  sysfs.add_infiniband_port("mlx5_4");
  sysfs.add_pci_function("mlx5_4", "0000:3b:00.2").set("physfn/vendor", "0x15b3");
  expect_ok();
  sysfs.set_link("mlx5_4", false);
  expect_ok();
  sysfs.adapter("mlx5_4").remove();
  expect_ok();
}

TEST_F(StaysQuiet, ForOldLifetimeCounters) {
  sysfs.add_infiniband_port("mlx5_0")
      .set("counters/symbol_error", "65000")
      .set("counters/link_downed", "200");
  expect_ok();
}

TEST_F(StaysQuiet, ForAnyOneOddFile) {
  const auto port = sysfs.add_infiniband_port("mlx5_0");
  expect_ok();
  for (const char* file : {"rate", "lid", "phys_state", "gids/0", "counters/symbol_error"}) {
    SCOPED_TRACE(file);
    for (const auto& odd : Texts{"", "N/A (no PMA)", "-1", "\xff\x01", std::string(1 << 20, '9')}) {
      port.set(file, odd);
      EXPECT_EQ(report().at("status"), "ok");
    }
    must(run(format("rm {0} && mkdir {0}", port.path(file))));  // It opens, and reads fail.
    expect_ok();
  }
}

TEST_F(StaysQuiet, ForAPortThatIsIgnoredOrForgotten) {
  for (const char* device : {"mlx5_0", "mlx5_1", "mlx5_2"}) sysfs.add_infiniband_port(device);
  expect_ok();
  sysfs.set_link("mlx5_1", false);
  sysfs.adapter("mlx5_2").remove();
  configure("Port=mlx5_1:1 Ignore");
  EXPECT_THAT(check(), ElementsAre("port.missing fail node"));
  must(run("stepmortem-health --forget mlx5_2:1"));
  expect_ok();
  EXPECT_THAT(run("stepmortem-health --forget mlx5_9:1").err, HasSubstr("nothing was learned"));
}

}  // namespace
}  // namespace stepmortem::test
