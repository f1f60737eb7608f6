#include "cli/commands/fleet/siblings.h"

#include "common/base/hostlist.h"
#include "tests/support/matchers.h"

namespace stepmortem::test {
namespace {

class Siblings : public testing::Test {
 protected:
  using Traits = event::HealthReport::Traits;

  static Traits with_rails(int rails, const std::string& board = "MT_1") {
    Traits traits;
    traits[trait::kWorkingPorts][std::to_string(rails)];
    traits[trait::kAdapters][std::to_string(rails)];
    for (int rail = 0; rail < rails; ++rail) {
      traits[trait::kModels][board].insert(format("mlx5_{}", rail));
      traits[trait::kFirmware]["28.1"].insert(format("mlx5_{}", rail));
      traits[trait::kRate]["400 Gb/s"].insert(format("mlx5_{}:1", rail));
    }
    return traits;
  }
  void add(const std::string& nodes, const Traits& traits, const std::string& resources = "64 CPUs",
           const std::set<std::string>& partitions = {"gpu"}) {
    for (const auto& name : expand_hostlist(nodes)) {
      FleetNode& node = fleet.nodes[name];
      node.report.emplace().traits = traits;
      node.in_slurm = SlurmNode{{}, "", partitions, resources};
    }
  }
  void change(const std::string& nodes, const char* trait, const std::string& device,
              const std::string& value) {
    for (const auto& name : expand_hostlist(nodes)) {
      auto& values = fleet.nodes.at(name).report->traits.at(trait);
      for (auto& [old, devices] : values) devices.erase(device);
      values[value].insert(device);
      erase_if(values, [](const auto& entry) { return entry.second.empty(); });
    }
  }
  Texts odd() const {
    return transformed(compare_siblings(fleet).odd, [](const OddNodes& one) {
      return format("{}: {}", compress_hostlist(one.nodes), join(one.differences, "; "));
    });
  }
  Texts groups() const {
    return transformed(compare_siblings(fleet).groups, [](const NodeGroup& one) {
      return format("{}: {}", compress_hostlist(one.nodes), one.description);
    });
  }

  Fleet fleet;
};

TEST_F(Siblings, AnOddNodeIsNamedOnceWithHowItDiffers) {
  add("n[1-16]", with_rails(4), "64 CPUs", {"gpu", "all"});
  EXPECT_THAT(odd(), IsEmpty());
  change("n3", trait::kRate, "mlx5_2:1", "200 Gb/s");
  add("n9", with_rails(3), "64 CPUs", {"gpu", "all"});
  EXPECT_THAT(odd(), ElementsAre("n3: rate 200 Gb/s on mlx5_2:1, siblings 400 Gb/s",
                                 "n9: adapters 3, siblings 4; working ports 3, siblings 4"));
  EXPECT_THAT(groups(), IsEmpty());
}

TEST_F(Siblings, ThreeNodesAreEnoughAndTwoAreNot) {
  add("n[1-2]", with_rails(1));
  change("n2", trait::kFirmware, "mlx5_0", "28.0");
  EXPECT_THAT(odd(), IsEmpty());
  add("n3", with_rails(1));
  EXPECT_THAT(odd(), ElementsAre("n2: firmware 28.0 on mlx5_0, siblings 28.1"));
}

TEST_F(Siblings, SeveralKindsOfNodeAreGroupsAndEachIsComparedWithItself) {
  add("a[1-12]", with_rails(1));
  add("b[1-6]", with_rails(2));
  add("c1", with_rails(1, "MT_2"));
  add("d1", with_rails(8), "64 CPUs, gpu:8");
  EXPECT_THAT(odd(), IsEmpty());
  EXPECT_THAT(groups(), ElementsAre("a[1-12]: 64 CPUs; 1 x MT_1", "b[1-6]: 64 CPUs; 2 x MT_1",
                                    "c1: 64 CPUs; 1 x MT_2", "d1: 64 CPUs, gpu:8; 8 x MT_1"));
  change("b2", trait::kRate, "mlx5_1:1", "100 Gb/s");
  EXPECT_THAT(odd(), ElementsAre(StartsWith("b2: rate")));
}

TEST_F(Siblings, AnUpgradeThatIsHalfDoneGivesGroups) {
  add("n[1-20]", with_rails(1));
  change("n[1-8]", trait::kFirmware, "mlx5_0", "28.2");
  EXPECT_THAT(odd(), IsEmpty());
  EXPECT_THAT(groups(), ElementsAre("n[9-20]: firmware 28.1", "n[1-8]: firmware 28.2"));
}

TEST_F(Siblings, OtherPartitionsStaleReportsAndUnreadTraitsAreNotCompared) {
  add("n[1-8]", with_rails(4));
  add("m1", with_rails(3), "64 CPUs", {"debug"});
  add("n9", with_rails(3));
  fleet.nodes.at("n9").reported_at = -24h;
  fleet.nodes.at("n1").report->traits.erase(trait::kWorkingPorts);
  add("n10", {});
  EXPECT_THAT(odd(), IsEmpty());
  EXPECT_THAT(groups(), IsEmpty());
}

}  // namespace
}  // namespace stepmortem::test
