#include "cli/commands/top/suspects.h"

#include "common/base/hostlist.h"
#include "tests/support/matchers.h"
#include "tests/support/simulated_week.h"

namespace stepmortem::test {
namespace {

TEST(SuspectProperties, NineInTenSuspectsAreLemonsAndFourInFiveLemonsAreFound) {
  std::size_t lemons = 0, named = 0, right = 0;
  for (unsigned seed = 101; seed <= 105; ++seed) {
    const SimulatedWeek week(seed, 2000, 100000, 20);
    lemons += week.lemons.size();
    for (const auto& suspect : week.find_suspects()) {
      named += suspect.nodes.size();
      for (const auto& node : suspect.nodes) right += week.lemons.count(node);
    }
  }
  EXPECT_GE(right * 10, named * 9);
  EXPECT_GE(right * 5, lemons * 4);
}

TEST(SuspectProperties, AFleetWithoutLemonsHasNoSuspect) {
  for (unsigned seed = 101; seed <= 105; ++seed)
    EXPECT_EQ(SimulatedWeek(seed, 2000, 100000, 0).find_suspects().size(), 0U) << seed;
}

class FewJobs : public testing::Test {
 protected:
  void run(const std::set<long>& users, const char* nodes, int completed, int failed) {
    for (const auto uid : users) {
      for (int job = 0; job < completed + failed; ++job)
        outcomes_.add(++id_, uid, expand_hostlist(nodes), job < failed);
    }
  }
  Texts suspects() const {
    return transformed(outcomes_.find_suspects(),
                       [](const Suspect& one) { return compress_hostlist(one.nodes); });
  }

 private:
  JobOutcomes outcomes_;
  std::uint32_t id_ = 0;
};

TEST_F(FewJobs, OneUserCannotGiveANodeABadName) {
  run({1}, "n1", 0, 1000);
  run({1, 2}, "n2", 1000, 0);
  EXPECT_THAT(suspects(), IsEmpty());
}

TEST_F(FewJobs, UsersWhoFailEverywhereOrRanNowhereElseProveNothing) {
  for (const char* node : {"n1", "n2"}) run({1, 2, 3}, node, 1, 20);
  run({4, 5, 6, 7}, "n1", 0, 20);
  run({8, 9}, "n3", 50, 0);
  EXPECT_THAT(suspects(), IsEmpty());
}

TEST_F(FewJobs, ALemonsNeighboursAreNotSuspected) {
  for (const char* nodes : {"n[1,3]", "n[2-3]", "n[3-4]"}) run({1, 2, 3}, nodes, 0, 3);
  for (const char* nodes : {"n[1-2]", "n[1,4]", "n[2,4]"}) run({1, 2, 3}, nodes, 3, 0);
  EXPECT_THAT(suspects(), ElementsAre("n3"));
}

TEST_F(FewJobs, NodesThatAlwaysRanTogetherAreNotToldApart) {
  run({1, 2, 3}, "n[1-2]", 0, 5);
  run({1, 2, 3}, "n[3-4]", 10, 0);
  EXPECT_THAT(suspects(), ElementsAre("n[1-2]"));
}

}  // namespace
}  // namespace stepmortem::test
