// Tests the drain policy on seeded random histories. The tests track whose drain it is by
// themselves, and do not ask the product.
#include <deque>

#include "tests/support/matchers.h"
#include "tests/support/simulated_site.h"

namespace stepmortem::test {
namespace {

class RandomHistory {
 public:
  explicit RandomHistory(unsigned seed) : site_(3, seed) {
    site_.config.max_drain = chance(50) ? DrainBudget{1, false} : DrainBudget{100, true};
    site_.config.resume_after = chance(50) ? 0s : 600s;
    site_.config.fabric_drain_after = 100s;
    site_.deliver = [this](Request request, const auto& effect) { return serve(request, effect); };
  }

  void play(int runs) {
    for (int run = 0; run < runs; ++run) {
      if (chance(25)) change_the_node();
      if (chance(15)) act_as_admin_or_slurm();
      last_read_allowed_ = false;
      const Outcome outcome = node_.run();
      if (outcome.action == Action::kUndrain) {
        EXPECT_TRUE(node_.faults.empty() && node_.adapter_visible && node_.chain_passes);
        ++undrains;
      }
      site_.now += 120s;
    }
  }

  int undrains = 0;
  int updates_in_the_window = 0;

 private:
  bool chance(unsigned percent) { return site_.random() % 100 < percent; }
  NodeRecord& record() { return site_.records[0]; }

  void change_the_node() {
    switch (site_.random() % 8) {
      case 0: node_.faults = {link_down()}; break;
      case 1: node_.faults = {group_lost(), link_down("mlx5_1:1")}; break;
      case 2: node_.reboot(chance(50)); break;
      case 3: node_.adapter_visible = chance(70); break;
      case 4: node_.chain_passes = chance(70); break;
      default: node_.faults.clear();
    }
  }

  void act_as_admin_or_slurm() {
    constexpr const char* kFlags[] = {"FAIL", "MAINTENANCE", "REBOOT_REQUESTED", "POWERING_DOWN"};
    const auto take_over = [&](const std::string& reason) {
      site_.drain(0, reason);
      theirs_ = true;
    };
    switch (site_.random() % 10) {
      case 0: return take_over("bad DIMM");
      case 1: return take_over(record().reason + " - keep, ticket 17");
      case 2: return take_over("x" + record().reason);
      case 3: record().states.emplace_back(kFlags[site_.random() % 4]); break;
      case 4:
        record().states.front() = "DOWN";
        if (!record().reason.empty()) record().reason += " : Not responding";
        break;
      case 5: return site_.drain(1, sign_reason(link_down().reason));
      case 6: return site_.undrain(1);
      default:  // An admin resumes the node.
        record() = {record().name, {"IDLE"}};
        theirs_ = false;
    }
  }

  // A fault from the boot may add a drain in maintenance. None may be changed or ended there.
  bool may_be_changed() {
    const auto& timers = node_.state.timers;
    const bool may_add =
        !site_.is_drained(0) && std::any_of(timers.begin(), timers.end(), [](const auto& timer) {
          return timer.second.within_boot_grace;
        });
    const auto is_plain = [&](const auto& state) {
      return state == "IDLE" || state == "DRAIN" || (state == "MAINTENANCE" && may_add);
    };
    return !theirs_ && std::all_of(record().states.begin(), record().states.end(), is_plain);
  }

  Result<void> serve(Request request, const std::function<void()>& effect) {
    if (chance(5)) act_as_admin_or_slurm();
    if (request == Request::kUpdate) {
      // Slurm has no compare-and-set. The most that can hold is that the request just before an
      // update was a reading of the node that allowed it.
      EXPECT_TRUE(last_read_allowed_) << record().reason;
      updates_in_the_window += !may_be_changed();
    }
    const bool answered = chance(90);
    if (answered || chance(50)) {
      effect();
      if (request == Request::kUpdate && record().states.front() != "DOWN") theirs_ = false;
      if (request == Request::kUpdate && site_.is_drained(0)) theirs_ = false;
    }
    last_read_allowed_ = answered && request == Request::kReadNode && may_be_changed();
    if (!answered) return Error{"timed out"};
    return {};
  }

  SimulatedSite site_;
  SimulatedNode node_{site_, 0};
  bool theirs_ = false;
  bool last_read_allowed_ = false;
};

TEST(PolicyProperty, NoHistoryChangesANodeThatIsNotOurs) {
  int undrains = 0;
  int updates_in_the_window = 0;
  for (unsigned seed = 0; seed < 2000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomHistory history(seed);
    history.play(200);
    undrains += history.undrains;
    updates_in_the_window += history.updates_in_the_window;
  }
  // Otherwise the histories never came near what is being checked.
  EXPECT_GT(undrains, 500);
  EXPECT_GT(updates_in_the_window, 10);
}

// This is the worst race: every node reads the table before any drain takes effect.
void run_in_lockstep(SimulatedSite& site, std::deque<SimulatedNode>& nodes,
                     std::vector<int>& given_back) {
  std::vector<std::function<void()>> updates;
  site.deliver = [&](Request request, const auto& effect) {
    if (request == Request::kUpdate) {
      updates.push_back([&site, effect, at = site.now] {
        site.now = at;
        effect();
      });
    } else {
      effect();
    }
    return Result<void>();
  };
  const Duration started = site.now;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    site.now = started;
    given_back[index] += nodes[index].run().action == Action::kGiveBack;
  }
  for (const auto& update : updates) update();
  site.now = started + 120s;
}

TEST(PolicyProperty, MaxDrainSettlesWithinThreeRunsAndNoNodeIsGivenBackTwice) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    SimulatedSite site(32, seed);
    site.config.max_drain = {4, false};
    std::deque<SimulatedNode> nodes;
    for (std::size_t index = 0; index < 32; ++index) {
      nodes.emplace_back(site, index).faults = {link_down()};
    }
    std::vector<int> given_back(32);
    run_in_lockstep(site, nodes, given_back);
    ASSERT_EQ(site.count_drained(), 32U);
    run_in_lockstep(site, nodes, given_back);
    const auto settled = site.records;
    for (int run = 0; run < 40; ++run) {
      run_in_lockstep(site, nodes, given_back);
      ASSERT_EQ(site.count_drained(), 4U);
      for (std::size_t index = 0; index < 32; ++index) {
        ASSERT_EQ(site.records[index].reason, settled[index].reason);
      }
    }

    // A place comes free, and those who were given back race for it.
    for (std::size_t index = 0; index < 32; ++index) {
      if (site.is_drained(index)) nodes[index].faults.clear();
    }
    for (int run = 0; run < 60; ++run) run_in_lockstep(site, nodes, given_back);
    EXPECT_THAT(given_back, testing::Each(testing::Le(1)));
    EXPECT_GE(site.count_drained(), 4U);
  }
}

}  // namespace
}  // namespace stepmortem::test
