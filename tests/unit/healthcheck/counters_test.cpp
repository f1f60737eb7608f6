// Tests the checks that depend on the time between runs, on a simulated clock.
#include "healthcheck/checks/run_checks.h"
#include "healthcheck/learn/learn.h"
#include "healthcheck/state/saved_state.h"
#include "tests/support/matchers.h"

namespace stepmortem::test {
namespace {

class BetweenRuns : public testing::Test {
 protected:
  Texts kinds_after(Duration pause, const Counters& counters,
                    PortState state = PortState::kActive) {
    Port port{"mlx5_0", 1, "sysfs", state, "", "InfiniBand"};
    port.counters = counters;
    seen.fabric.adapters = {{"mlx5_0"}};
    seen.fabric.adapters[0].ports = {port};
    seen.at += pause;
    learn_ports(config, seen, saved);
    const CheckResult result = run_checks(config, seen, saved);
    remember_readings(config, seen, saved);
    store_and_load(true);
    next_steps = each(to_json(result.findings), "next");
    return each(to_json(result.findings), "kind");
  }

  void store_and_load(bool same_boot) {
    saved = {read_json<PersistentState>(to_json<PersistentState>(saved)),
             same_boot ? read_json<BootState>(to_json<BootState>(saved)) : BootState()};
  }

  Config config;
  Observation seen;
  SavedState saved;
  Texts next_steps;
};

TEST_F(BetweenRuns, ErrorsAreJudgedByTheirRate) {
  kinds_after(0s, {{"symbol_error", 1000}});
  EXPECT_THAT(kinds_after(1h, {{"symbol_error", 1120}}), IsEmpty());
  EXPECT_THAT(kinds_after(2min, {{"symbol_error", 1125}}), ElementsAre("port.errors"));
  EXPECT_THAT(kinds_after(1s, {{"symbol_error", 1126}}), IsEmpty());
  config.errors_per_hour["symbol_error"] = 1e6;
  EXPECT_THAT(kinds_after(2min, {{"symbol_error", 2000}}), IsEmpty());
}

TEST_F(BetweenRuns, AResetARebootAndAMissingReadingAreNoRise) {
  kinds_after(0s, {{"symbol_error", 9000}, {"link_downed", 40}});
  EXPECT_THAT(kinds_after(2min, {{"symbol_error", 700}, {"link_downed", 9}}), IsEmpty());
  EXPECT_THAT(kinds_after(2min, {}), IsEmpty());
  EXPECT_THAT(kinds_after(2min, {{"symbol_error", 700}, {"link_downed", 9}}), IsEmpty());
  store_and_load(false);
  EXPECT_THAT(kinds_after(2min, {{"symbol_error", 5000}, {"link_downed", 90}}), IsEmpty());
}

TEST_F(BetweenRuns, ACounterThatRunsIntoSaturationCountsOnce) {
  kinds_after(0s, {{"symbol_error", 60000}});
  EXPECT_THAT(kinds_after(2min, {{"symbol_error", 65535}}),
              ElementsAre("port.counter_full", "port.errors"));
  EXPECT_THAT(kinds_after(2min, {{"symbol_error", 65535}}), ElementsAre("port.counter_full"));
}

TEST_F(BetweenRuns, WhatFecCouldNotCorrectAndAnyPauseStormWarn) {
  for (const auto& [counter, rise] : Counters{{"rx_pcs_symbol_err_phy", 50},
                                              {"rx_discards_phy", 50},
                                              {"tx_pause_storm_error_events", 1}}) {
    kinds_after(2min, {{counter, 10}});
    EXPECT_THAT(kinds_after(2min, {{counter, 10}}), IsEmpty());
    EXPECT_THAT(kinds_after(2min, {{counter, 10 + rise}}), ElementsAre("port.errors")) << counter;
    EXPECT_THAT(next_steps,
                ElementsAre(HasSubstr(contains(counter, "pcs") ? "replace the cable"
                                                               : "no fault of the cable")));
  }
}

TEST_F(BetweenRuns, ACarrierThatDropsWhileTheLinkStaysUpIsNoFlap) {
  kinds_after(0s, {{"carrier_down_count", 1}, {"link_down_events_phy", 0}});
  EXPECT_THAT(kinds_after(2min, {{"carrier_down_count", 6}, {"link_down_events_phy", 0}}),
              IsEmpty());
  EXPECT_THAT(kinds_after(2min, {{"carrier_down_count", 9}, {"link_down_events_phy", 3}}),
              ElementsAre("port.flapping"));
}

TEST_F(BetweenRuns, RetriesAreNeverAFailure) {
  kinds_after(0s, {{"rnr_nak_retry_err", 0}});
  EXPECT_THAT(kinds_after(2min, {{"rnr_nak_retry_err", 1000000}}), IsEmpty());
}

TEST_F(BetweenRuns, FlappingLastsUntilThereWasNoFlapForResumeAfter) {
  kinds_after(0s, {{"link_downed", 0}});
  EXPECT_THAT(kinds_after(2min, {{"link_downed", 2}}), IsEmpty());
  EXPECT_THAT(kinds_after(20min, {{"link_downed", 3}}), ElementsAre("port.flapping"));
  EXPECT_THAT(kinds_after(9min, {{"link_downed", 3}}), ElementsAre("port.flapping"));
  EXPECT_THAT(kinds_after(2min, {{"link_downed", 3}}), IsEmpty());
}

TEST_F(BetweenRuns, RareDropsAreNoFlapping) {
  for (int drops = 0; drops < 10; ++drops) {
    EXPECT_THAT(kinds_after(31min, {{"link_downed", drops}}), IsEmpty());
  }
  EXPECT_THAT(kinds_after(720h, {{"link_downed", 50}}), IsEmpty());
}

TEST_F(BetweenRuns, DropsAreCountedWhereTheCounterIsSaturated) {
  const Counters stuck = {{"link_downed", 255}};
  for (int drop = 0; drop < 3; ++drop) {
    EXPECT_THAT(kinds_after(2min, stuck), ElementsAre("port.counter_full"));
    kinds_after(2min, stuck, PortState::kDown);
  }
  EXPECT_THAT(kinds_after(2min, stuck), ElementsAre("port.flapping", "port.counter_full"));
}

}  // namespace
}  // namespace stepmortem::test
