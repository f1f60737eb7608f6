// Tests healthy nodes that seem broken and broken nodes that seem healthy, each with a control.
#include "tests/unit/healthcheck/cards_test.h"

namespace stepmortem::test {
namespace {

using namespace std::string_literals;

class UnusedIpoib : public CardsTest {
 protected:
  UnusedIpoib() { boot(); }
  void boot() {
    boot_with_rails({0});
    sysfs.add_ipoib("ib0", "mlx5_0");
    cards.give_address("ib0");
    sysfs.add_ipoib("ib0.8002", "mlx5_0")
        .set("broadcast", "00:ff:ff:ff:ff:12:40:1b:80:02:00:00:00:00:00:00:ff:ff:ff:ff")
        .set("carrier", "0");
  }
};

TEST_F(UnusedIpoib, OnlyWarnsEvenWithALinkLocalAddress) {
  files.write("root/proc/net/if_inet6", "fe800000000000000202c90300000001 05 40 20 80 ib0.8002\n");
  configure("Severity=ipoib.not_joined:fail");
  EXPECT_THAT(check(), ElementsAre("ipoib.not_joined warn fabric"));
}

TEST_F(UnusedIpoib, FailsWithAnAddressOfEitherKind) {
  files.write("root/proc/net/if_inet6", "fd000000000000000000000000000001 05 40 00 80 ib0.8002\n");
  EXPECT_THAT(check(), ElementsAre("ipoib.not_joined fail fabric"));
  files.remove("root/proc/net/if_inet6");
  cards.give_address("ib0.8002");
  EXPECT_THAT(check(), ElementsAre("ipoib.not_joined fail fabric"));
}

TEST_F(UnusedIpoib, FailsWithTheAddressOfItsBond) {
  sysfs.interface("bond0").set("type", "32").set("bonding/slaves", "ib0.8002");
  cards.give_address("bond0");
  EXPECT_THAT(check(), ElementsAre("ipoib.not_joined fail fabric"));
}

TEST_F(UnusedIpoib, FailsIfItHasJoinedInAnEarlierBoot) {
  sysfs.interface("ib0.8002").set("carrier", "1");
  expect_ok();
  boot();
  EXPECT_THAT(check(), ElementsAre("ipoib.not_joined fail fabric"));
}

class OptionalEthernet : public CardsTest {
 protected:
  void add_azures_port() {
    cards.add_roce("mlx5_an0", "cf63:00:02.0", "enP53091s1").set("rate", "40 Gb/sec (4X QDR)");
    files.link("root/sys/class/net/eth0/device/driver", "../../bus/vmbus/drivers/hv_netvsc");
    cards.enslave("enP53091s1", "eth0");
  }
  void unplug(const std::string& device) {
    sysfs.port(device).set("state", "1: DOWN").set("phys_state", "3: Disabled");
  }
};

TEST_F(OptionalEthernet, AzuresPortMayGoForServicingAndItsRailMayNot) {
  cards.add_infiniband("mlx5_ib0", "0101:00:00.0");
  add_azures_port();
  expect_ok();
  sysfs.adapter("mlx5_an0").remove();
  EXPECT_THAT(check(), ElementsAre("port.missing warn node"));
  sysfs.adapter("mlx5_ib0").remove();
  EXPECT_THAT(check(), ElementsAre("port.missing fail node", "port.missing warn node"));
}

TEST_F(OptionalEthernet, AzuresPortMayGoOnANodeWithoutInfiniBandToo) {
  add_azures_port();
  expect_ok();
  sysfs.adapter("mlx5_an0").remove();
  EXPECT_THAT(check(), ElementsAre("port.missing warn node"));
}

TEST_F(OptionalEthernet, AzuresPortDoesNotHideARailThatNeverCameUp) {
  cards.add_infiniband("mlx5_ib0", "0101:00:00.0");
  sysfs.set_link("mlx5_ib0", false);
  add_azures_port();
  EXPECT_THAT(check(), ElementsAre("port.down fail node"));
}

TEST_F(OptionalEthernet, AManagementCardOnlyWarnsWhateverItsFaultUnlessItIsNamed) {
  cards.add_infiniband("mlx5_0", slot(0));
  cards.add_roce("mlx5_1", slot(1), "eno1");
  sysfs.log_in_kernel("Linux version 6.12");
  expect_ok();
  EXPECT_THAT(must(run("stepmortem-health --print-config")), Not(HasSubstr("Port=mlx5_1")));
  sysfs.interface("eno1").set("carrier_down_count", "9");
  cards.set_roce_address("mlx5_1", false);
  sysfs.log_in_kernel(
      format("mlx5_core {}: poll_health:739:(pid 0): Fatal error 1 detected", slot(1)));
  EXPECT_THAT(check(), ElementsAre("roce.no_address warn node", "port.flapping warn node",
                                   "hca.fatal warn node"));
  unplug("mlx5_1");
  EXPECT_EQ(report().at("status"), "warn");
  configure("Port=mlx5_1:1");
  EXPECT_THAT(check(), Contains("port.down fail node"));
}

TEST_F(OptionalEthernet, WhereRoceIsTheOnlyFabricItFails) {
  cards.add_roce("irdma0", slot(1), "eno1", "ice").remove("counters");
  expect_ok();
  unplug("irdma0");
  EXPECT_THAT(check(), ElementsAre("port.down fail node"));
}

class NvlinkBridge : public CardsTest {
 protected:
  NvlinkBridge() {
    for (int function = 0; function < 4; ++function)
      cards.add_infiniband(format("mlx5_{}", 10 + function), format("0000:05:00.{}", function));
    for (const char* marked : {"0000:05:00.2", "0000:05:00.3"})
      cards.function(marked).set("vpd", "\x82\0V0MLX:MN=MLNX:SMDL=SW_MNG:MODL=C7010Z"s);
  }
};

TEST_F(NvlinkBridge, DoesNotHideRailsThatNeverCameUp) {
  for (int rail = 0; rail < 8; ++rail) {
    cards.add_infiniband(format("mlx5_{}", rail), slot(rail));
    cards.function(slot(rail)).set("vpd", "MLX:MN=MLNX:MODL=CX755106A");
    sysfs.set_link(format("mlx5_{}", rail), false);
  }
  EXPECT_EQ(check(), Texts(8, "port.down fail node"));
}

TEST_F(NvlinkBridge, MayLackItsSubnetManagerOnARoceNodeWhoseRailsStillCount) {
  cards.add_roce("mlx5_0", slot(0), "eth0");
  expect_ok();
  for (int function = 10; function < 14; ++function)
    sysfs.port(format("mlx5_{}", function)).set("state", "2: INIT");
  expect_ok();
  EXPECT_THAT(run("stepmortem-health --check-only").out, HasSubstr("mlx5_10 is left out"));
  sysfs.set_link("mlx5_0", false);
  EXPECT_THAT(check(), ElementsAre("port.down fail node"));
}

TEST_F(NvlinkBridge, IsJudgedWhereTheAdminNamesIt) {
  configure("Port=mlx5_12:1");
  sysfs.set_link("mlx5_12", false);
  EXPECT_THAT(check(), ElementsAre("port.down fail node"));
}

class FilesOpened : public CardsTest {
 protected:
  std::string trace_a_run() {
    run("ASAN_OPTIONS=detect_leaks=0 strace -f -o trace -e trace=open,openat stepmortem-health "
        "--check-only");
    return files.read("trace");
  }
};

TEST_F(FilesOpened, TheProductDataOnlyOnceABoot) {
  boot_with_rails({0});
  cards.function(slot(0)).set("vpd", "MLX:MN=MLNX");
  EXPECT_THAT(trace_a_run(), HasSubstr("/vpd"));
  EXPECT_THAT(trace_a_run(), Not(HasSubstr("/vpd")));
}

TEST_F(FilesOpened, NoneOfAnIgnoredPort) {
  boot_with_rails({0, 1});
  sysfs.add_infiniband_port("mlx5_0", 2);
  configure("Port=mlx5_0:2 Ignore\nPort=mlx5_1:1 Ignore");
  EXPECT_THAT(trace_a_run(),
              testing::AllOf(HasSubstr("mlx5_0/ports/1/state"), Not(HasSubstr("mlx5_0/ports/2")),
                             Not(HasSubstr("mlx5_1/ports/1")), Not(HasSubstr("mlx5_1/fw_ver"))));
}

using Planes = CardsTest;

TEST_F(Planes, AreNeitherJudgedNorLearnedAndTheirAdapterIs) {
  boot_with_rails({0});
  cards.add_planes("any_name", slot(0));
  expect_ok();
  boot_with_rails({0});
  expect_ok();
  cards.add_planes("any_name", slot(0));
  sysfs.port("mlx5_0").set("rate", "200 Gb/sec (1X XDR)");
  EXPECT_THAT(each(report().at("findings"), "summary"),
              ElementsAre(StartsWith("mlx5_0:1 degraded")));
}

TEST_F(Planes, AreKnownByEitherSign) {
  for (const char* lost : {"infiniband_verbs", "infiniband/smi1/ports/1/cap_mask"}) {
    boot_with_rails({0});
    cards.add_planes("smi1", slot(0));
    files.remove(format("root/sys/class/{}", lost));
    expect_ok();
  }
}

class SparePort : public CardsTest {
 protected:
  void boot(int roce_ports, int dead_infiniband_ports) {
    reboot();
    for (int card = 0; card < roce_ports + dead_infiniband_ports; ++card) {
      const auto device = format("mlx5_{}", card);
      if (card < roce_ports) {
        cards.add_roce(device, slot(card), format("eth{}", card));
      } else {
        cards.add_infiniband(device, slot(card));
        sysfs.leave_uncabled(device);
        sysfs.add_ipoib(format("ib{}", card), device).set("flags", "0x1002").remove("carrier");
      }
    }
  }
};

TEST_F(SparePort, InInfiniBandModeIsNoFaultOnARoceNodeUnlessItHasAnAddress) {
  boot(8, 1);
  expect_ok();
  cards.give_address("ib8");
  EXPECT_THAT(check(), ElementsAre("port.down fail node"));
}

TEST_F(SparePort, EightDeadRailsBesideAManagementPortStillFail) {
  boot(1, 8);
  EXPECT_EQ(check(), Texts(8, "port.down fail node"));
}

class WithoutDebugfs : public CardsTest {
 protected:
  void boot(const std::string& driver) {
    cards.add_infiniband("ibp26s0", slot(0), driver);
    sysfs.add_ipoib("ib0", "ibp26s0");
    after(0, 0);
  }
  // Returns the findings after this many more packets were dropped and carried.
  Texts after(int dropped, int carried) {
    dropped_ += dropped;
    carried_ += carried;
    sysfs.interface("ib0")
        .set("statistics/tx_dropped", std::to_string(dropped_))
        .set("statistics/tx_packets", std::to_string(carried_))
        .set("statistics/rx_packets", std::to_string(carried_));
    return check();
  }

 private:
  int dropped_ = 7;
  int carried_ = 1000;
};

TEST_F(WithoutDebugfs, NothingButDropsRunAfterRunMeansNotJoined) {
  boot("mlx4_core");
  EXPECT_THAT(after(5, 0), IsEmpty());
  EXPECT_THAT(after(0, 0), IsEmpty());  // This run comes only a moment later.
  EXPECT_THAT(after(5, 0), ElementsAre("ipoib.not_joined fail fabric"));
  EXPECT_THAT(run("stepmortem-health --check-only").out, HasSubstr("Gb/s, ib0 not joined"));
  EXPECT_THAT(after(0, 20), IsEmpty());
  EXPECT_THAT(report().at("notes"), IsEmpty());
}

TEST_F(WithoutDebugfs, DropsAmidTrafficOrOnAnIdleInterfaceMeanNothing) {
  boot("mlx4_core");
  for (int run = 0; run < 3; ++run) EXPECT_THAT(after(500, 1), IsEmpty());
  for (int interval = 0; interval < 4; ++interval) {
    // Makes the last reading an old one.
    must(run(R"(sed -i -E 's/("ib0":\{"at_us":)[0-9]+/\10/' run/health.*.json)"));
    EXPECT_THAT(after(interval % 2, 0), IsEmpty());
  }
}

TEST_F(WithoutDebugfs, OnMlx5ANoteSaysThatAnOutageWouldGoUnnoticed) {
  boot("mlx5_core");
  for (int run = 0; run < 3; ++run) EXPECT_THAT(after(5, 0), IsEmpty());
  EXPECT_THAT(texts_at(report(), "notes"),
              ElementsAre(StartsWith("ib0 could leave its broadcast group unnoticed")));
  sysfs.set_driver_table("ib0", true);
  EXPECT_THAT(report().at("notes"), IsEmpty());
}

using OddAdapters = CardsTest;

TEST_F(OddAdapters, OneThatVerbsCannotOpenIsNamed) {
  boot_with_rails({0, 1});
  must(
      run("cd root/sys/class/infiniband_verbs; mkdir -p ../../../dev/infiniband; for one in *; do "
          "grep -q mlx5_1 $one/ibdev || touch ../../../dev/infiniband/$one; done"));
  EXPECT_THAT(check(), ElementsAre("hca.no_verbs warn node"));
  EXPECT_THAT(first_summary(), testing::ContainsRegex("^mlx5_1 no verbs.*uverbs[0-9]+ is missing"));
  must(run("cd root/sys/class/infiniband_verbs; rm -r $(dirname $(grep -l mlx5_1 */ibdev))"));
  EXPECT_THAT(first_summary(), testing::ContainsRegex("^mlx5_1 no verbs.*no device"));
  files.remove("root/sys/class/infiniband_verbs");
  expect_ok();
}

TEST_F(OddAdapters, AHealthReportOfSeverityThreeFailsOnlyWithTheDriversOwnVerdict) {
  boot_with_rails({0});
  const auto log = [&](const char* text) {
    sysfs.log_in_kernel(format("mlx5_core {}: print_health_info:423:(pid 0): {}", slot(0), text));
  };
  constexpr const char* kReport =
      "Health issue observed, firmware internal error, severity(3) ERROR:";
  log("start");
  expect_ok();
  log(kReport);
  log("synd 0x1: firmware internal error");
  EXPECT_THAT(check(), ElementsAre("hca.fatal warn node"));
  for (const char* verdict :
       {"Fatal error 3 detected", "device's health compromised - reached miss count"}) {
    for (const bool verdict_first : {true, false}) {
      log(verdict_first ? verdict : kReport);
      log(verdict_first ? kReport : verdict);
      EXPECT_THAT(check(), Contains("hca.fatal fail node")) << verdict << verdict_first;
      expect_ok();
    }
  }
}

TEST_F(OddAdapters, AHealthReportOfSeverityThreeDoesNotVouchForAQuotedVerdict) {
  boot_with_rails({0});
  sysfs.log_in_kernel("Linux version 6.12");
  expect_ok();
  const auto prefix = format("mlx5_core {}: ", slot(0));
  sysfs.log_in_kernel(prefix +
                      "Health issue observed, firmware internal error, severity(3) ERROR:");
  sysfs.log_in_kernel("audit: name=" + prefix + "Fatal error 1 detected");
  EXPECT_THAT(check(), Not(Contains("hca.fatal fail node")));
}

TEST_F(OddAdapters, DownWithATrainedLinkPointsToTheVirtualPortAndNotTheCable) {
  boot_with_rails({0});
  sysfs.port("mlx5_0").set("state", "1: DOWN").set("lid", "0xffff");
  EXPECT_THAT(check(), ElementsAre("port.down fail unknown"));
  EXPECT_THAT(text_at(report().at("findings").at(0), "next"),
              testing::AllOf(HasSubstr("subnet manager"), HasSubstr("virtual port"),
                             Not(HasSubstr("cable"))));
  sysfs.port("mlx5_0").set("lid", "0x11");
  EXPECT_THAT(check(), ElementsAre("port.down fail node"));
  sysfs.set_link("mlx5_0", false);
  EXPECT_THAT(check(), ElementsAre("port.down fail node"));
}

TEST_F(OddAdapters, ANarrowSlotAboveAPcieSwitchWarnsUnlessItWasBuiltSo) {
  sysfs.add_infiniband_port("mlx5_0");
  const std::string root_port = "root/sys/devices/pci0000:17/0000:17:01.0";
  const SysfsDirectory function(files, root_port + "/0000:18:00.0/0000:19:00.0/0000:1a:00.0");
  for (const std::string level : {"", "../", "../../", "../../../"}) {
    for (const char* which : {"current", "max"}) {
      function.set(level + which + "_link_speed", "16.0 GT/s PCIe")
          .set(level + which + "_link_width", "16");
    }
  }
  files.link("root/sys/class/infiniband/mlx5_0/device", function.path(""));
  expect_ok();
  function.set("../../current_link_width", "4").set("../../../current_link_width", "4");
  EXPECT_THAT(check(), ElementsAre("hca.pcie warn node"));
  EXPECT_THAT(first_summary(), HasSubstr("the link above 0000:18:00.0 trained at 16 GT/s x4"));
  function.set("../../../max_link_width", "4");
  expect_ok();
}

TEST_F(OddAdapters, EfasStateIsNotPassedOffAsEvidence) {
  cards.add_infiniband("efa_0", slot(0), "efa").set("link_layer", "Unknown").remove("counters");
  expect_ok();
  EXPECT_THAT(run("stepmortem-health --check-only").out, HasSubstr("never says otherwise"));
}

TEST_F(OddAdapters, SusesKdumpIsFound) {
  files.write("root/var/crash/2026-03-02-14-02/dmesg",
              "[  512.000001] Kernel panic - not syncing: Fatal exception\n");
  check();
  EXPECT_THAT(each(run("stepmortem node --json").json().at("events"), "type"),
              Contains("node.panic"));
}

}  // namespace
}  // namespace stepmortem::test
