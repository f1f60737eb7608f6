#include "cli/commands/top/suspects.h"

#include "common/base/hostlist.h"
#include "tests/support/matchers.h"
#include "tests/support/simulated_week.h"

namespace stepmortem::test {
namespace {

TEST(SuspectProperties, NineInTenSuspectsAreLemonsAndFourInFiveLemonsAreFound) {
  SearchScore score;
  for (unsigned seed = 101; seed <= 105; ++seed)
    score.add(SimulatedWeek::of_shared_nodes(seed, 2000, 100000, 20));
  EXPECT_GE(score.precision(), 0.9);
  EXPECT_GE(score.recall(), 0.8);
}

TEST(SuspectProperties, AFleetWithoutLemonsHasNoSuspect) {
  for (unsigned seed = 101; seed <= 105; ++seed)
    EXPECT_THAT(SimulatedWeek::of_shared_nodes(seed, 2000, 100000, 0).find_suspects(), IsEmpty())
        << seed;
}

TEST(SuspectProperties, MostLemonsAreFoundWhereFewUsersShareANode) {
  SearchScore score, without_lemons;
  for (unsigned seed = 101; seed <= 105; ++seed) {
    score.add(SimulatedWeek::of_owned_nodes(seed, 500, 20000, 10));
    without_lemons.add(SimulatedWeek::of_owned_nodes(seed, 500, 20000, 0));
  }
  EXPECT_GE(score.precision(), 0.95);
  EXPECT_GE(score.recall(), 0.7);
  EXPECT_EQ(without_lemons.named, 0U);
}

class FewJobs : public testing::Test {
 protected:
  void run(const std::set<long>& users, const char* nodes, int completed, int failed) {
    for (const auto uid : users) {
      for (int job = 0; job < completed + failed; ++job)
        outcomes_.add({++id_, uid, expand_hostlist(nodes), job < failed});
    }
  }
  // One user's jobs fail on n1 and complete on n2, in turns.
  void take_turns(JobOutcome failing, JobOutcome completing) {
    failing.nodes = {"n1"};
    failing.has_failed = true;
    completing.nodes = {"n2"};
    for (int turn = 0; turn < 8; ++turn) {
      for (auto job : {failing, completing}) {
        job.job = ++id_;
        job.uid = 1;
        job.name += std::to_string(id_);
        outcomes_.add(job);
      }
    }
  }
  static JobOutcome named(const char* name, std::optional<std::int64_t> array = {}) {
    return {0, 0, {}, false, name, array};
  }
  Texts suspects() const {
    return transformed(outcomes_.find_suspects(),
                       [](const Suspect& one) { return compress_hostlist(one.nodes); });
  }

 private:
  JobOutcomes outcomes_;
  std::uint32_t id_ = 0;
};

TEST_F(FewJobs, OneUsersBurstCannotGiveANodeABadName) {
  run({1}, "n1", 0, 1000);
  run({1, 2}, "n2", 1000, 0);
  EXPECT_THAT(suspects(), IsEmpty());
}

TEST_F(FewJobs, OneUserIsEnoughIfTheSameJobsKeepCompletingElsewhere) {
  take_turns(named("solve"), named("solve"));
  EXPECT_THAT(suspects(), ElementsAre("n1"));
}

TEST_F(FewJobs, ANodeThatSwallowsTasksWhileTheirSiblingsCompleteIsNamed) {
  take_turns(named("solve", 7), named("solve", 7));
  EXPECT_THAT(suspects(), ElementsAre("n1"));
}

TEST_F(FewJobs, ABrokenArrayBesideASoundOneCountsOnce) {
  take_turns(named("solve", 7), named("solve", 8));
  EXPECT_THAT(suspects(), IsEmpty());
}

TEST_F(FewJobs, ABrokenLoopOfJobsBesideASoundArrayCountsOnce) {
  take_turns(named("solve"), named("solve", 8));
  EXPECT_THAT(suspects(), IsEmpty());
}

TEST_F(FewJobs, ABrokenProgramThatAlwaysGetsOneNodeProvesNothing) {
  take_turns(named("debug"), named("solve"));
  EXPECT_THAT(suspects(), IsEmpty());
}

TEST_F(FewJobs, OneUserIsNotEnoughIfOthersJobsCompleteThere) {
  take_turns(named("solve"), named("solve"));
  run({2}, "n1", 10, 0);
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
