#include "common/base/hostlist.h"
#include "common/fabric/leaf_faults.h"
#include "common/fabric/uplink_faults.h"
#include "common/fabric/uplink_shares.h"
#include "tests/support/matchers.h"

namespace stepmortem::test {
namespace {

// The hosts h1, h2... are on the first ports.
LeafMap leaf_with(int hosts, int uplinks) {
  LeafMap map;
  for (int number = 1; number <= hosts; ++number)
    map.ports.push_back({number, Neighbour::kHost, format("h{}.example HCA-1", number)});
  Uplink uplink;
  uplink.state = PortState::kActive;
  uplink.lanes = 4;
  uplink.rate_gbps = 200;
  for (int number = hosts + 1; number <= hosts + uplinks; ++number)
    map.ports.push_back({number, Neighbour::kSwitch, "spine", uplink});
  return map;
}

TEST(UplinkShares, TwoTurnsOfAllHostsCoverEveryUplink) {
  for (const auto& [hosts, uplinks] : {std::pair(32, 32), {1, 8}, {5, 16}, {24, 12}}) {
    LeafMap map = leaf_with(hosts, uplinks);
    std::set<int> read;
    for (map.turns = 7; map.turns < 9; ++map.turns) {
      for (int host = 1; host <= hosts; ++host) read.merge(share_for_turn(map, host).own);
    }
    EXPECT_EQ(read.size(), static_cast<std::size_t>(uplinks)) << hosts;
  }
}

TEST(UplinkShares, TheRotationOfOneHostReachesEveryOtherPort) {
  LeafMap map = leaf_with(6, 4);
  std::set<int> read;
  for (; map.turns < 10; ++map.turns) read.merge(share_for_turn(map, 2).others);
  EXPECT_THAT(read, ElementsAre(1, 3, 4, 5, 6, 7, 8, 9, 10));
}

TEST(UplinkShares, TheNodesOfAStepDivideTheUplinksUnlessTheyAreAllOnTheLeaf) {
  const LeafMap map = leaf_with(4, 4);
  const auto share = [&](int own_port, const char* nodes) {
    return share_for_step(map, own_port, expand_hostlist(nodes));
  };
  EXPECT_THAT(share(2, "h[2,4,90]"), ElementsAre(5, 7));
  EXPECT_THAT(share(4, "h[2,4,90]"), ElementsAre(6, 8));
  EXPECT_THAT(share(2, "h[2,4]"), IsEmpty());
  EXPECT_THAT(share(2, "h2"), ElementsAre(5, 6, 7, 8));
  // The adapters' descriptions are not Slurm's names.
  EXPECT_THAT(share(2, "cn[1-2]"), ElementsAre(5, 6, 7, 8));
  EXPECT_THAT(share(2, "cn[1-64]"), ElementsAre(6));
}

TEST(UplinkFaults, ErrorsAddUpOverShortIntervalsAndAFewAreNoFault) {
  const Config config;
  const std::optional baseline = baseline_of({{"symbol_error", 0}, {"link_downed", 3}}, 0s);
  const auto counters = [](int errors) {
    return Counters{{"symbol_error", errors}, {"link_downed", 3}};
  };
  EXPECT_THAT(rise_since(baseline, counters(15), 2min, config), IsEmpty());
  EXPECT_FALSE(has_run_out(baseline, counters(15), 2min));
  EXPECT_EQ(rise_since(baseline, counters(30), 4min, config), (Counters{{"symbol_error", 30}}));
  EXPECT_THAT(rise_since(baseline, counters(30), 1h, config), IsEmpty());
  EXPECT_TRUE(has_run_out(baseline, counters(30), 1h));
  EXPECT_EQ(rise_since(baseline, {{"link_downed", 4}}, 9h, config), (Counters{{"link_downed", 1}}));
  EXPECT_THAT(rise_since(std::nullopt, counters(60000), 2min, config), IsEmpty());
}

TEST(UplinkFaults, OfTwoSwitchesTheSideWithTheSubnetManagerWorksOn) {
  Leaf leaf{"mlx5_0:1", {"0x1", "leaf1", 1}, Uplinks::kAllDown, 2, {3, 4}, 1};
  EXPECT_EQ(judge_leaf(leaf)->severity, Severity::kFail);
  leaf.reaches_administrator = true;
  EXPECT_EQ(judge_leaf(leaf)->severity, Severity::kWarn);
  leaf.far_switches = 2;
  EXPECT_EQ(judge_leaf(leaf)->severity, Severity::kFail);
  leaf.state = Uplinks::kUnknown;
  EXPECT_FALSE(judge_leaf(leaf));
}

TEST(UplinkFaults, ACableIsSlowOnlyBesideFasterOnesToTheSameModelOfSwitch) {
  LeafMap map = leaf_with(0, 4);
  const auto uplink = [&](std::size_t index) -> Uplink& { return *map.ports.at(index).uplink; };
  EXPECT_EQ(describe_if_slow(uplink(0), map), "");
  uplink(0).rate_gbps = 100;
  EXPECT_EQ(describe_if_slow(uplink(0), map),
            "it runs at 100 Gb/s (4X), and its fellows at 200 (4X)");
  EXPECT_EQ(describe_if_slow(uplink(1), map), "");
  uplink(0).far_model = 7;
  EXPECT_EQ(describe_if_slow(uplink(0), map), "");
  uplink(0).lanes = 1;
  EXPECT_NE(describe_if_slow(uplink(0), map), "");
  uplink(1).rate_gbps = uplink(2).rate_gbps = 100;
  EXPECT_EQ(describe_if_slow(uplink(1), map), "");
}

}  // namespace
}  // namespace stepmortem::test
