// Nodes with no configuration that have learned nothing. Each sign of a fault has a healthy twin.
#include "tests/unit/healthcheck/cards_test.h"

namespace stepmortem::test {
namespace {

class NeverWell : public CardsTest {
 protected:
  static constexpr const char* kNeverActive = "port.never_active warn node";

  void boot_with(int rails) {
    std::vector<int> slots(static_cast<std::size_t>(rails));
    std::iota(slots.begin(), slots.end(), 0);
    boot_with_rails(slots);
    files.remove("spool");
  }
  void boot_with_roce(int rails) {
    for (int card = 0; card < rails; ++card)
      cards.add_roce(format("mlx5_{}", card), slot(card), format("eth{}", card));
  }
  SysfsDirectory put_on_bus(const std::string& address, const char* its_class,
                            const char* vendor = "0x15b3", const char* device = "0x1021") {
    auto function = cards.function(address);
    function.set("class", its_class).set("vendor", vendor).set("device", device);
    files.link("root/sys/bus/pci/devices/" + address, function.path(""));
    return function;
  }
  void set_pkeys(const Texts& keys) {
    for (std::size_t index = 0; index < 16; ++index)
      sysfs.port("mlx5_0").set(format("pkeys/{}", index),
                               index < keys.size() ? keys[index] : "0x0000");
  }
};

TEST_F(NeverWell, ADownPortThatHasALidOrAnAddressWasMeantToWork) {
  boot_with(2);
  sysfs.set_link("mlx5_1", false);
  ASSERT_THAT(check(), ElementsAre(kNeverActive));
  EXPECT_THAT(first_summary(), HasSubstr("never seen ACTIVE, but it still has LID 17"));
  sysfs.leave_uncabled("mlx5_1");
  sysfs.add_ipoib("ib1", "mlx5_1").set("carrier", "0");
  expect_ok();
  cards.give_address("ib1");
  EXPECT_THAT(first_summary(), HasSubstr("but ib1 has an address"));

  configure("Severity=port.never_active:fail");
  EXPECT_THAT(check(), ElementsAre("port.never_active fail node"));
  configure("Port=mlx5_1:1 Ignore");
  expect_ok();
}

TEST_F(NeverWell, DownRailsAreComparedWithLikeCards) {
  for (const auto& [rails, down, warnings] :
       {std::tuple(8, 1, 1), {8, 7, 7}, {3, 1, 1}, {8, 4, 0}, {2, 1, 0}, {3, 2, 0}}) {
    boot_with(rails);
    for (int card = 0; card < down; ++card) sysfs.leave_uncabled(format("mlx5_{}", card));
    EXPECT_EQ(check(), Texts(static_cast<std::size_t>(warnings), kNeverActive))
        << down << " of " << rails;
  }
}

TEST_F(NeverWell, AWorkingStorageCardDoesNotHideThatAllRailsAreDown) {
  boot_with(5);
  sysfs.adapter("mlx5_4").set("board_id", "MT_0000000008");
  for (int card = 0; card < 4; ++card) sysfs.leave_uncabled(format("mlx5_{}", card));
  EXPECT_EQ(check(), Texts(4, kNeverActive));
}

TEST_F(NeverWell, UnusedSecondPortsOtherModelsAndVirtualFunctionsAreFine) {
  boot_with(4);
  for (int card = 0; card < 4; ++card) {
    const auto second = format("mlx5_1{}", card);
    cards.add_infiniband(second, format("0000:{:02x}:00.1", 0x1a + card));
    if (card > 0) sysfs.leave_uncabled(second);
  }
  cards.add_infiniband("mlx5_20", slot(9));
  make_spare("mlx5_20");
  cards.add_infiniband("mlx5_21", "0000:1a:00.2");
  cards.function("0000:1a:00.2").set("physfn/class", "0x020700");
  sysfs.set_link("mlx5_21", false);
  expect_ok();
}

TEST_F(NeverWell, AnUnusedOmniPathUnitIsFineAndAStuckOneIsNotToldToRunSminfo) {
  cards.add_infiniband("hfi1_0", slot(0), "hfi1");
  cards.add_infiniband("hfi1_1", slot(1), "hfi1").set("lid", "0x0");
  sysfs.set_link("hfi1_1", false);
  expect_ok();
  sysfs.port("hfi1_1").set("state", "2: INIT").set("phys_state", "5: LinkUp");
  ASSERT_THAT(check(), ElementsAre(kNeverActive));
  EXPECT_THAT(each(report().at("findings"), "next"), ElementsAre(StartsWith("Run opainfo")));
}

TEST_F(NeverWell, ACardInEthernetModeIsNotToldToCheckItsCable) {
  boot_with(3);
  sysfs.leave_uncabled("mlx5_2");
  sysfs.port("mlx5_2").set("link_layer", "Ethernet");
  EXPECT_THAT(each(report().at("findings"), "next"), ElementsAre(HasSubstr("in Ethernet mode")));
  // Beside one that works in that mode, it is a spare.
  cards.add_roce("mlx5_3", slot(3), "eth3");
  expect_ok();
}

TEST_F(NeverWell, OneRoceRailWithoutAnAddressIsOddButOneOfTwoIsNot) {
  boot_with_roce(2);
  cards.set_roce_address("mlx5_1", false);
  expect_ok();
  reboot();
  boot_with_roce(4);
  cards.set_roce_address("mlx5_1", false);
  EXPECT_THAT(check(), ElementsAre("roce.never_addressed warn node"));
}

TEST_F(NeverWell, AGidThatCameBackAtAnotherIndexIsReported) {
  boot_with_roce(1);
  expect_ok();
  cards.set_roce_address("mlx5_0", false);
  for (const int index : {4, 5}) {
    sysfs.port("mlx5_0")
        .set(format("gids/{}", index), "0000:0000:0000:0000:0000:ffff:0a1a:000b")
        .set(format("gid_attrs/ndevs/{}", index), "eth0")
        .set(format("gid_attrs/types/{}", index), index == 4 ? "IB/RoCE v1" : "RoCE v2");
  }
  ASSERT_THAT(check(), ElementsAre("roce.gid_moved warn node"));
  EXPECT_THAT(first_summary(), HasSubstr("at index 5"));

  // With a second link-local address before it, it is in its place.
  for (const char* entry : {"gids/2", "gids/3"})
    sysfs.port("mlx5_0").set(entry, "fe80:0000:0000:0000:1111:2222:3333:4444");
  expect_ok();
  // No job uses the GIDs of an InfiniBand node's management port.
  cards.set_roce_address("mlx5_0", false);
  cards.add_infiniband("mlx5_1", slot(1));
  expect_ok();
}

TEST_F(NeverWell, ACardWithoutAnRdmaDeviceIsReportedUnlessItIsLentOut) {
  boot_with(1);
  put_on_bus(slot(0), "0x020700");
  put_on_bus(slot(1), "0x020000");
  put_on_bus(slot(2), "0x030200", "0x10de");
  put_on_bus("0000:1a:00.2", "0x020700").set("physfn/class", "0x020700");
  files.link(
      std::string(put_on_bus(slot(3), "0x020700").path("driver").substr(files.path().size() + 1)),
      "../vfio-pci");
  expect_ok();
  put_on_bus(slot(4), "0x020700");
  put_on_bus(slot(5), "0x020000", "0x1d0f", "0xefa1");
  EXPECT_THAT(
      each(report().at("findings"), "summary"),
      ElementsAre(StartsWith(slot(4) + " no RDMA: this adapter (15b3:1021)"), StartsWith(slot(5))));
}

TEST_F(NeverWell, ANodeWhoseOnlyCardHasNoDriverIsNotOk) {
  put_on_bus(slot(0), "0x020800", "0x8086", "0x24f0");
  EXPECT_THAT(check(), ElementsAre("hca.no_device warn node"));
}

TEST_F(NeverWell, ACardThatIsMissingIsNotAlsoReportedAsWithoutADevice) {
  boot_with(2);
  expect_ok();
  boot_with_rails({0});
  put_on_bus(slot(1), "0x020700");
  EXPECT_THAT(check(), ElementsAre("port.missing fail node"));
}

TEST_F(NeverWell, APortNeedsOneFullPkey) {
  boot_with(1);
  for (const Texts& keys : {Texts{"0xffff", "0x0003"},
                            {"0x7fff", "0x8000", "0x0000", "0x0000", "0x0000", "0x8003"},
                            {}}) {
    set_pkeys(keys);
    expect_ok();
  }
  set_pkeys({"0x7fff", "0x8000"});
  EXPECT_THAT(check(), ElementsAre("port.pkey_limited warn node"));
}

TEST_F(NeverWell, AFullErrorCounterIsNotCleanButAFullCongestionCounterIs) {
  boot_with(1);
  const auto port = sysfs.port("mlx5_0");
  port.set("counters/port_xmit_discards", "65535").set("counters/symbol_error", "65534");
  port.set("counters/excessive_buffer_overrun_errors", "15");
  cards.function(slot(0)).set("max_link_speed", "32.0 GT/s PCIe");
  expect_ok();
  port.set("counters/symbol_error", "65535");
  ASSERT_THAT(check(), ElementsAre("port.counter_full warn node"));
  EXPECT_THAT(first_summary(), HasSubstr("symbol_error is stuck at 65535"));
}

TEST_F(NeverWell, WhileLinkDownedIsFullTheCarrierShowsFlaps) {
  boot_with(1);
  const auto interface = sysfs.add_ipoib("ib0", "mlx5_0").set("carrier_down_count", "1");
  expect_ok();
  interface.set("carrier_down_count", "9");
  expect_ok();
  sysfs.port("mlx5_0").set("counters/link_downed", "255");
  files.remove("run");
  EXPECT_THAT(check(), ElementsAre("port.counter_full warn node"));
  interface.set("carrier_down_count", "14");
  EXPECT_THAT(check(), Contains("port.flapping warn node"));
}

}  // namespace
}  // namespace stepmortem::test
