#include "healthcheck/drain/node_state.h"
#include "tests/support/matchers.h"
#include "tests/support/simulated_site.h"

namespace stepmortem::test {
namespace {

class DrainPolicy : public testing::Test {
 protected:
  static constexpr Duration kInterval = 120s;

  Outcome run_once() {
    const Duration started = site.now;
    Outcome outcome = node.run();
    site.now = started + kInterval;
    return outcome;
  }
  // Returns how long it takes until the node has the wanted state, or nothing after a week.
  std::optional<Duration> time_until_drained(bool wanted) {
    for (const Duration began = site.now; site.now - began < 168h;) {
      const Duration started = site.now;
      run_once();
      if (site.is_drained(0) == wanted) return started - began;
    }
    return std::nullopt;
  }
  std::optional<Duration> fail_and_recover(const Fault& fault) {
    node.faults = {fault};
    EXPECT_TRUE(time_until_drained(true));
    node.faults = {};
    return time_until_drained(false);
  }

  SimulatedSite site{20};
  SimulatedNode node{site, 0};
};

// The wait ends at the first run after it, and runs are jittered.
auto about(Duration span) {
  return testing::Optional(testing::AllOf(testing::Ge(span), testing::Le(span + 120s)));
}

TEST_F(DrainPolicy, AFaultOfTheNodeDrainsInTheRunThatFindsIt) {
  node.faults = {link_down()};
  EXPECT_EQ(run_once().action, Action::kDrain);
}

TEST_F(DrainPolicy, ADrainAfterBeyondOneRunIsFinishedByTheNext) {
  site.config.drain_after = 90s;
  node.faults = {link_down()};
  EXPECT_EQ(time_until_drained(true), 120s);
}

TEST_F(DrainPolicy, AFailoverOfTwoMinutesDrainsNothing) {
  for (int failover = 0; failover < 50; ++failover) {
    node.faults = {group_lost()};
    run_once();
    run_once();
    // The administrator is back, and the driver's next attempt to join is up to 16 s away.
    node.faults[0].fabric_wide = false;
    const Duration joins_at = site.now + 16s;
    site.on_probe = [&] {
      if (site.now >= joins_at) node.faults.clear();
    };
    run_once();
    site.on_probe = [] {};
    ASSERT_FALSE(site.is_drained(0));
  }
}

TEST_F(DrainPolicy, ALongerOutageDrainsAfterFabricDrainAfter) {
  node.faults = {group_lost()};
  EXPECT_THAT(time_until_drained(true), about(300s));
}

TEST_F(DrainPolicy, ANodeThatKeepsFailingWaitsLongerAndThenForAPerson) {
  for (const Duration wait : {10min, 20min, 40min, 80min}) {
    EXPECT_THAT(fail_and_recover(link_down()), about(wait));
  }
  EXPECT_EQ(fail_and_recover(link_down()), std::nullopt);
  EXPECT_THAT(site.records[0].reason, HasSubstr("keeps failing"));

  node.reboot(true);
  EXPECT_EQ(time_until_drained(false), std::nullopt);
  site.undrain(0);
  EXPECT_TRUE(run_once().ended_by_person);
  EXPECT_THAT(fail_and_recover(link_down()), about(10min));
}

TEST_F(DrainPolicy, FabricOutagesAndRareFaultsAreNoRelapses) {
  for (int time = 0; time < 8; ++time) EXPECT_THAT(fail_and_recover(group_lost()), about(10min));
  for (int time = 0; time < 8; ++time) {
    EXPECT_THAT(fail_and_recover(link_down()), about(10min));
    site.now += 25h;
  }
}

TEST_F(DrainPolicy, ABriefFaultStartsTheWaitAnew) {
  node.faults = {link_down()};
  run_once();
  node.faults = {};
  for (int run = 0; run < 4; ++run) run_once();
  node.faults = {group_lost()};
  run_once();
  node.faults = {};
  EXPECT_THAT(time_until_drained(false), about(10min));
}

TEST_F(DrainPolicy, ResumeAfterNeverLeavesItToAPerson) {
  site.config.resume_after.reset();
  EXPECT_EQ(fail_and_recover(link_down()), std::nullopt);
}

TEST_F(DrainPolicy, ALinkThatIsLateAtBootIsNoRelapse) {
  Fault late = link_down();
  late.not_yet_up = true;
  for (int boot = 0; boot < 8; ++boot) {
    node.reboot(false);
    EXPECT_EQ(fail_and_recover(late), 0s);
  }
  EXPECT_THAT(fail_and_recover(link_down()), about(10min));
}

TEST_F(DrainPolicy, TheReasonMovesOnToTheFaultThatRemains) {
  node.faults = {link_down("mlx5_0:1")};
  run_once();
  node.faults = {link_down("mlx5_1:1")};
  run_once();
  run_once();
  EXPECT_THAT(site.records[0].reason, StartsWith("mlx5_1:1 down"));
}

TEST_F(DrainPolicy, ADrainThatLandsAfterItsTimeOutIsStillUndone) {
  std::function<void()> late;
  const auto normally = site.deliver;
  site.deliver = [&](Request request, const auto& effect) -> Result<void> {
    if (request != Request::kUpdate) return normally(request, effect);
    late = effect;
    return Error{"timed out"};
  };
  node.faults = {link_down()};
  EXPECT_TRUE(run_once().failure);
  site.deliver = normally;
  node.faults = {};
  run_once();
  late();
  ASSERT_TRUE(site.is_drained(0));
  EXPECT_THAT(time_until_drained(false), about(10min - kInterval));  // One healthy run has passed.
}

TEST_F(DrainPolicy, ADrainOfWhichNothingCouldBeStoredIsFoundWithinTwoHours) {
  run_once();
  const DrainState before = node.state;
  node.faults = {link_down()};
  ASSERT_EQ(run_once().action, Action::kDrain);
  node.faults = {};
  node.state = before;
  node.history = {};
  EXPECT_THAT(time_until_drained(false), testing::Optional(testing::Le(2h + 12min)));
}

TEST_F(DrainPolicy, AWithheldNodeBacksOffAndDrainsOnceThereIsRoom) {
  site.config.max_drain = {1, false};
  site.drain(1, sign_reason(link_down().reason));
  int requests = 0;
  const auto normally = site.deliver;
  site.deliver = [&](Request request, const auto& effect) {
    requests += request == Request::kReadTable;
    return normally(request, effect);
  };
  node.faults = {link_down()};
  for (int run = 0; run < 200; ++run) ASSERT_EQ(run_once().action, Action::kWithhold);
  EXPECT_LT(requests, 25);

  site.undrain(1);
  EXPECT_THAT(time_until_drained(true), testing::Optional(testing::Le(kInterval * 33)));
}

TEST_F(DrainPolicy, OthersDrainsDoNotCountAgainstMaxDrain) {
  for (std::size_t other = 1; other < 20; ++other) site.drain(other, "maintenance");
  node.faults = {link_down()};
  EXPECT_EQ(run_once().action, Action::kDrain);
}

TEST_F(DrainPolicy, MaxDrainBindsOnceTheClusterHasOutgrownIt) {
  site.config.max_drain = {20, false};
  fail_and_recover(link_down());
  for (std::size_t other = 20; other < 40; ++other) {
    site.records.push_back({format("n{}", other), {"IDLE"}});
    site.drain(other, sign_reason(link_down().reason));
  }
  node.faults = {link_down()};
  EXPECT_EQ(run_once().action, Action::kWithhold);
}

TEST(MaxDrain, AShareIsRoundedUp) {
  EXPECT_EQ(allowed_drains({10, true}, 2), 1U);
  EXPECT_EQ(allowed_drains({10, true}, 30), 3U);
  EXPECT_EQ(allowed_drains({10, true}, 2001), 201U);
  EXPECT_EQ(allowed_drains({0, true}, 2001), 0U);
}

}  // namespace
}  // namespace stepmortem::test
