// Tests the checks of the network interfaces under RoCE ports.
#include "tests/unit/healthcheck/cards_test.h"

namespace stepmortem::test {
namespace {

class RocePort : public CardsTest {
 protected:
  const SysfsDirectory port =
      cards.add_roce("bnxt_re0", slot(0), "eth0", "bnxt_en").remove("counters");
  const SysfsDirectory eth0 = sysfs.interface("eth0");
};

TEST_F(RocePort, ThatHadAnAddressAndHasNoneFailsInLaterBootsToo) {
  expect_ok();
  cards.set_roce_address("bnxt_re0", false);
  EXPECT_THAT(check(), ElementsAre("roce.no_address fail node"));
  files.remove("run");
  EXPECT_THAT(first_summary(),
              testing::AllOf(StartsWith("bnxt_re0:1 no address"), HasSubstr("eth0")));
  for (const char* entry : {"gids/2", "gids/3"})
    port.set(entry, "0000:0000:0000:0000:0000:ffff:a9fe:0102");  // DHCP has given up.
  EXPECT_THAT(check(), ElementsAre("roce.no_address fail node"));
  port.set("gids/4", "fd00:0000:0000:0000:0000:0000:0000:0001").set("gid_attrs/types/4", "RoCE v2");
  expect_ok();
}

TEST_F(RocePort, ThatNeverHadAnAddressButAContainersIsNoFault) {
  port.set("gid_attrs/ndevs/2", "net1").set("gid_attrs/ndevs/3", "net1");
  expect_ok();
  cards.set_roce_address("bnxt_re0", false);
  expect_ok();
}

TEST_F(RocePort, DoesNotTakeAContainersInterfaceForTheHostsOfThatName) {
  cards.add_ethernet("eno1", slot(5));
  port.set("gid_attrs/ndevs/2", "eno1").set("gid_attrs/ndevs/3", "eno1");
  expect_ok();
  cards.set_roce_address("bnxt_re0", false);
  expect_ok();
}

TEST_F(RocePort, MayHaveItsAddressOnABridgeOverAVlan) {
  files.link("root/sys/class/net/eth0.7/lower_eth0", "../eth0");
  for (const std::string lower : {"dummy0", "eth0.7"})
    files.link("root/sys/class/net/br0/lower_" + lower, "../" + lower);
  port.set("gid_attrs/ndevs/2", "br0").set("gid_attrs/ndevs/3", "br0");
  expect_ok();
  cards.set_roce_address("bnxt_re0", false);
  EXPECT_THAT(check(), ElementsAre("roce.no_address fail node"));
}

TEST_F(RocePort, ThatIsAStandbyInAnOrdinaryBondNeedsNoAddress) {
  cards.add_roce("bnxt_re1", slot(1), "eth1", "bnxt_en");
  const auto bond = sysfs.interface("bond0").set("bonding/slaves", "eth0 eth1");
  for (const char* leg : {"eth0", "eth1"}) cards.enslave(leg, "bond0");
  for (const int active : {0, 1, 0}) {
    bond.set("bonding/active_slave", format("eth{}", active));
    for (const int card : {0, 1}) cards.set_roce_address(format("bnxt_re{}", card), card == active);
    expect_ok();
  }
  cards.set_roce_address("bnxt_re0", false);
  EXPECT_THAT(check(), ElementsAre("roce.no_address fail node"));
}

TEST_F(RocePort, FlapsByItsInterfacesCount) {
  expect_ok();
  eth0.set("carrier_down_count", "3");
  expect_ok();
  eth0.set("carrier_down_count", "4");
  EXPECT_THAT(check(), ElementsAre("port.flapping fail node"));
}

TEST_F(RocePort, FlapsByHalfOfItsChangesOnAnOldKernel) {
  eth0.remove("carrier_down_count").set("carrier_changes", "2");
  expect_ok();
  eth0.set("carrier_changes", "6");
  expect_ok();
  eth0.set("carrier_changes", "8");
  EXPECT_THAT(check(), ElementsAre("port.flapping fail node"));
}

TEST_F(RocePort, IsJudgedByTheInterfaceUnderItsVlan) {
  files.link("root/sys/class/net/eth0.7/lower_eth0", "../eth0");
  for (int index = 0; index < 4; ++index) port.set(format("gid_attrs/ndevs/{}", index), "eth0.7");
  expect_ok();
  eth0.set("statistics/rx_crc_errors", "900");
  EXPECT_THAT(first_summary(), HasSubstr("rx_crc_errors +900"));
}

TEST_F(RocePort, WithoutGidsIsFoundByItsFunction) {
  port.remove("gids").remove("gid_attrs");
  expect_ok();
  eth0.set("carrier_down_count", "9");
  EXPECT_THAT(check(), ElementsAre("port.flapping fail node"));
}

TEST_F(RocePort, WarnsWhenRdmasMtuHasFallen) {
  expect_ok();
  eth0.set("mtu", "4192");
  expect_ok();
  eth0.set("mtu", "1500");
  EXPECT_THAT(check(), ElementsAre("port.mtu warn node"));
  EXPECT_THAT(first_summary(), HasSubstr("1500, which gives RDMA 1024, expected 4096 as it was"));
}

TEST_F(RocePort, WarnsWhenItsMtuIsBelowItsSiblings) {
  eth0.set("mtu", "1500");
  expect_ok();
  for (const int card : {1, 2})
    cards.add_roce(format("bnxt_re{}", card), slot(card), format("eth{}", card));
  EXPECT_THAT(first_summary(), HasSubstr("expected 4096 like its siblings"));
  cards.set_roce_address("bnxt_re0", false);
  must(run("stepmortem-health --forget all"));
  EXPECT_THAT(check(), ElementsAre("roce.never_addressed warn node"));
}

TEST_F(RocePort, WarnsOfDamagedFramesByTheirRateAndNeverOfCongestion) {
  port.set("hw_counters/rx_icrc_encapsulated", "0").set("hw_counters/rx_cnp_pkts", "0");
  expect_ok();
  eth0.set("statistics/rx_crc_errors", "1");
  port.set("hw_counters/rx_cnp_pkts", "90000000");
  expect_ok();
  port.set("hw_counters/rx_icrc_encapsulated", "500");
  EXPECT_THAT(check(), ElementsAre("port.errors warn node"));
  configure("ErrorRate=rx_crc_errors:off");
  eth0.set("statistics/rx_crc_errors", "5000");
  expect_ok();
}

TEST_F(RocePort, IsNotFaultedForAnyFileThatItsDriverLacks) {
  expect_ok();
  for (const char* file : {"gid_attrs/ndevs", "gid_attrs/types", "gids", "hw_counters"}) {
    SCOPED_TRACE(file);
    port.remove(file);
    expect_ok();
  }
  for (const char* file : {"mtu", "carrier_down_count", "statistics", "carrier", ""}) {
    SCOPED_TRACE(file);
    eth0.remove(file);
    expect_ok();
  }
}

class RoceBond : public CardsTest {
 protected:
  RoceBond() {
    configure("Port=mlx5_bond_0:1 Rate=200");
    expect_ok();
  }
  // The port takes its rate and its counters from the first leg.
  void pull(const std::string& leg) {
    sysfs.interface(leg)
        .set("carrier", "0")
        .set("speed", "-1")
        .set("bonding_slave/mii_status", "down");
    if (leg == "eth0") port.set("rate", "40 Gb/sec (4X QDR)");
  }
  void flap(const std::string& leg) {
    sysfs.interface(leg)
        .set("carrier_down_count", "9")
        .set("bonding_slave/link_failure_count", "8");
    if (leg == "eth0") port.set("counters/link_downed", "8");
  }

  const SysfsDirectory port = cards.add_roce_bond("0000:1a:00");
};

class RoceBondLeg : public RoceBond, public testing::WithParamInterface<const char*> {};

TEST_P(RoceBondLeg, ThatIsOutWarns) {
  pull(GetParam());
  EXPECT_THAT(check(), ElementsAre("port.degraded warn node"));
  EXPECT_THAT(first_summary(), HasSubstr(format("leg {} of bond0 is out", GetParam())));
}

TEST_P(RoceBondLeg, ThatFlapsWarns) {
  flap(GetParam());
  EXPECT_THAT(check(), ElementsAre("port.flapping warn node"));
  EXPECT_THAT(first_summary(), HasSubstr(format("leg {} dropped 8 times", GetParam())));
}

TEST_P(RoceBondLeg, ThatIsSlowOrHasErrorsWarns) {
  sysfs.interface(GetParam()).set("speed", "100000").set("statistics/rx_crc_errors", "900");
  EXPECT_THAT(each(report().at("findings"), "summary"),
              ElementsAre(HasSubstr(format("leg {} of bond0 runs at 100", GetParam())),
                          HasSubstr(format("on leg {}, rx_crc_errors +900", GetParam()))));
}

INSTANTIATE_TEST_SUITE_P(Either, RoceBondLeg, testing::Values("eth0", "eth1"));

TEST_F(RoceBond, WithEveryLegOutIsDown) {
  pull("eth0");
  pull("eth1");
  EXPECT_THAT(check(), ElementsAre("port.down fail node"));
  sysfs.set_link("mlx5_bond_0", false);
  EXPECT_THAT(check(), ElementsAre("port.down fail node"));
}

TEST_F(RoceBond, FailsWhenItFlapsOrIsSlowAsAWhole) {
  sysfs.interface("bond0").set("carrier_down_count", "9");
  for (const char* leg : {"eth0", "eth1"}) sysfs.interface(leg).set("speed", "100000");
  EXPECT_THAT(check(), ElementsAre("port.degraded fail node", "port.flapping fail node"));
}

TEST_F(RoceBond, MayComeApartAndTogetherAgain) {
  files.write("conf", files.read("conf").substr(0, files.read("conf").find("Port=")));
  reboot();
  cards.add_roce("mlx5_0", "0000:1a:00.0", "eth0");
  cards.add_roce("mlx5_1", "0000:1a:00.1", "eth1");
  expect_ok();
  cards.clear();
  cards.add_roce_bond("0000:1a:00");
  expect_ok();
}

}  // namespace
}  // namespace stepmortem::test
