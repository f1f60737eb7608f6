// Cards are known by where they sit, since their names shift.
#include "tests/unit/healthcheck/cards_test.h"

#include "common/config/folders.h"

namespace stepmortem::test {
namespace {

using LearnedCards = CardsTest;

TEST_F(LearnedCards, OneThatIsLostIsNamedByItsAddressInEveryLaterBoot) {
  boot_with_rails({0, 1, 2, 3, 4, 5, 6, 7});
  expect_ok();
  for (int boot = 0; boot < 2; ++boot) {
    boot_with_rails({0, 1, 2, 4, 5, 6, 7});
    check();
    ASSERT_THAT(check(), ElementsAre("port.missing fail node"));
    EXPECT_THAT(first_summary(),
                testing::AllOf(StartsWith(slot(3) + " missing"), HasSubstr("was mlx5_3:1")));
  }
  boot_with_rails({0, 1, 2, 3, 4, 5, 6, 7});
  expect_ok();
}

TEST_F(LearnedCards, TheLastOneKeepsItsNameWhenItIsLost) {
  boot_with_rails({0, 1});
  expect_ok();
  boot_with_rails({0});
  EXPECT_THAT(first_summary(), testing::AllOf(StartsWith("mlx5_1:1 missing"), HasSubstr(slot(1))));
}

TEST_F(LearnedCards, OneThatIsLostCanBeForgottenByItsAddress) {
  boot_with_rails({0, 1, 2});
  expect_ok();
  boot_with_rails({0, 2});
  EXPECT_THAT(text_at(report().at("findings").at(0), "next"), HasSubstr("--forget " + slot(1)));
  must(run("stepmortem-health --forget " + slot(1)));
  expect_ok();
}

TEST_F(LearnedCards, ASpareDoesNotPassForTheLostCardWhoseNameItTakes) {
  boot_with_rails({0, 1, 2});
  make_spare("mlx5_2");
  expect_ok();
  boot_with_rails({0, 2});
  make_spare("mlx5_1");
  EXPECT_THAT(check(), ElementsAre("port.missing fail node"));
}

TEST_F(LearnedCards, NorDoesAVirtualFunction) {
  const auto add_virtual_function = [&](const std::string& name) {
    cards.add_infiniband(name, "0000:1a:00.2");
    cards.function("0000:1a:00.2").set("physfn/class", "0x020700");
  };
  boot_with_rails({0, 1});
  add_virtual_function("mlx5_2");
  expect_ok();
  boot_with_rails({0});
  add_virtual_function("mlx5_1");
  EXPECT_THAT(first_summary(), StartsWith(slot(1) + " missing"));
}

TEST_F(LearnedCards, OneThatWasRetiredIsNotExpectedUnderANewName) {
  boot_with_rails({0, 1});
  expect_ok();
  configure("Port=mlx5_1:1 Ignore");
  boot_with_rails({0});
  cards.add_infiniband("ibp27s0", slot(1));
  sysfs.leave_uncabled("ibp27s0");
  expect_ok();
}

TEST_F(LearnedCards, AnAddedOneWithoutACableIsNoFault) {
  boot_with_rails({1, 2});
  expect_ok();
  boot_with_rails({0, 1, 2});
  make_spare("mlx5_0");
  expect_ok();
  sysfs.set_link("mlx5_2", false);
  EXPECT_THAT(first_summary(), StartsWith("mlx5_2:1 down"));
}

TEST_F(LearnedCards, ANewOneInTheSameSlotIsExpectedInItsPlace) {
  boot_with_rails({0, 1});
  expect_ok();
  boot_with_rails({0, 1});
  sysfs.adapter("mlx5_0").set("node_guid", "0002:c903:0000:0001");
  sysfs.set_link("mlx5_0", false);
  EXPECT_THAT(check(), ElementsAre("port.down fail node"));
  sysfs.set_link("mlx5_0", true);
  expect_ok();
}

TEST_F(LearnedCards, AreFoundByTheirGuidsWhenTheBiosMovesThemAll) {
  const auto boot = [&](const std::vector<int>& slots, const std::vector<int>& serials) {
    boot_with_rails(slots);
    for (std::size_t card = 0; card < slots.size(); ++card) {
      sysfs.adapter(format("mlx5_{}", card)).set("node_guid", format("2:c903:0:{}", serials[card]));
      if (serials[card] == 1) make_spare(format("mlx5_{}", card));
    }
  };
  boot({0, 1, 2}, {1, 2, 3});
  expect_ok();
  boot({1, 2, 3}, {1, 2, 3});  // The spare now has the address of a rail.
  expect_ok();
  boot({4, 5}, {1, 3});
  EXPECT_THAT(check(), ElementsAre("port.missing fail node"));
}

TEST_F(LearnedCards, ACloudNodeMayStartOnAnotherHost) {
  boot_with_rails({0, 1});
  expect_ok();
  boot_with_rails({4, 5});
  expect_ok();
  boot_with_rails({7});
  EXPECT_THAT(check(), ElementsAre("port.missing fail node"));
}

TEST_F(LearnedCards, ARenumberingWithinOneBootMakesNoFlaps) {
  boot_with_rails({0, 1});
  sysfs.port("mlx5_1").set("counters/link_downed", "9");
  expect_ok();
  cards.clear();
  cards.add_infiniband("mlx5_0", slot(1)).set("counters/link_downed", "9");
  cards.add_infiniband("mlx5_1", slot(0));
  expect_ok();
}

// The first release knew a port by its name and address, and learned every active one.
class FirstReleasesPorts : public CardsTest {
 protected:
  void store(const std::string& port, const std::string& address,
             const char* link_layer = "InfiniBand") {
    state_["ports"][port] = {
        {"link_layer", link_layer}, {"pci_address", address}, {"best_rate_gbps", 200.0}};
    const auto name = fabric_state_name(*load_config({files.path("conf"), "n1"}), "health");
    files.write(format("spool/state/{}.json", name), to_line(state_));
  }

 private:
  Json state_ = {{"format", 1}, {"held_reason", ""}};
};

TEST_F(FirstReleasesPorts, AreStillExpected) {
  for (int card = 0; card < 3; ++card) store(format("mlx5_{}:1", card), slot(card));
  boot_with_rails({0, 2});
  sysfs.port("mlx5_1").set("rate", "100 Gb/sec (4X EDR)");
  EXPECT_THAT(each(report().at("findings"), "summary"),
              ElementsAre(StartsWith(slot(1) + " missing"), HasSubstr("as it was before")));
}

TEST_F(FirstReleasesPorts, DrainNothingWhereTheyWereLearnedByMistake) {
  store("mlx5_0:1", slot(0));
  store("mlx5_1:1", slot(1));
  store("mlx5_2:1", slot(2));
  store("irdma0:1", slot(3), "Ethernet");
  for (int plane = 1; plane <= 4; ++plane) {
    store(format("smi0:{}", plane), slot(0));
    store(format("smi1:{}", plane), slot(1));
  }
  boot_with_rails({0, 1, 2});
  cards.add_planes("smi0", slot(0));
  cards.function(slot(2)).set("vpd", "SMDL=SW_MNG");
  sysfs.port("mlx5_2").set("state", "2: INIT");
  EXPECT_THAT(check(), ElementsAre("port.missing warn node"));
  EXPECT_THAT(first_summary(), StartsWith("irdma0:1"));
}

}  // namespace
}  // namespace stepmortem::test
