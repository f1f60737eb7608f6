// Runs the product's drain policy on every node of a large site at once, on a made-up clock. Each
// run of the health check is a coroutine, and the controller is one queue.
#include <ucontext.h>

#include <deque>
#include <map>

#include "healthcheck/drain/node_state.h"
#include "healthcheck/modes/timetable.h"
#include "tests/bench/measure.h"
#include "tests/support/simulated_site.h"

namespace stepmortem::test {
namespace {

using namespace std::chrono_literals;

constexpr Duration kInterval = 120s;
constexpr int kRuns = 30;
constexpr Duration kStartOfScontrol = 15ms;
constexpr Duration kScontrolGivesUp = 10s;  // This is Slurm's default MessageTimeout.
constexpr Duration kSmallRequest = 200us;
// slurmctld 22.05 took 7.5 ms for 2,004 nodes.
constexpr Duration kTablePerThousandNodes = 3750us;

class Timeline {
 public:
  explicit Timeline(Duration& now) : now_(now) {}
  void at(Duration time, std::function<void()> work) { due_.emplace(time, std::move(work)); }

  void start(Duration time, std::function<void()> work) {
    Coroutine& coroutine = coroutines_.emplace_back();
    coroutine.work = std::move(work);
    getcontext(&coroutine.context);
    coroutine.context.uc_stack = {coroutine.stack.get(), 0, kStackSize};
    coroutine.context.uc_link = &main_;
    makecontext(
        &coroutine.context, [] { running->work(); }, 0);
    resume_at(time, &coroutine);
  }

  void sleep(Duration span) {
    resume_at(now_ + span, running);
    swapcontext(&running->context, &main_);
  }

  void run_to_the_end() {
    while (!due_.empty()) {
      const auto next = due_.extract(due_.begin());
      now_ = next.key();
      next.mapped()();
    }
    coroutines_.clear();
  }

 private:
  static constexpr std::size_t kStackSize = 1 << 17;
  struct Coroutine {
    std::function<void()> work;
    // It is not zeroed, so most of it never takes memory.
    std::unique_ptr<char[]> stack{new char[kStackSize]};
    ucontext_t context{};
  };

  void resume_at(Duration time, Coroutine* coroutine) {
    at(time, [this, coroutine] {
      running = coroutine;
      swapcontext(&main_, &coroutine->context);
    });
  }

  static inline Coroutine* running = nullptr;
  Duration& now_;
  std::multimap<Duration, std::function<void()>> due_;
  std::deque<Coroutine> coroutines_;
  ucontext_t main_{};
};

struct Outage {
  std::string name;
  std::size_t every_nth_node;
  Fault fault;
  int runs;
};

class Trial {
 public:
  explicit Trial(std::size_t size) : site_(size), timeline_(site_.now) {
    for (std::size_t index = 0; index < size; ++index) nodes_.emplace_back(site_, index);
    site_.sleep = [this](Duration span) { timeline_.sleep(span); };
    site_.deliver = [this](Request request, const auto& effect) { return serve(request, effect); };
    site_.on_probe = [this] { peak_gets_ = std::max(peak_gets_, ++gets_[site_.now / 1s]); };
    site_.now += 1h;
    run_everywhere();  // A node's first run asks the controller once.
    requests_ = 0;
    busy_ = longest_queue_ = {};
  }

  void report(const Outage& outage, Scorecard& scorecard) {
    const std::size_t allowed = allowed_drains(site_.config.max_drain, nodes_.size());
    Duration busiest{};
    int last_run_over = 0;
    for (int run = 1; run <= kRuns; ++run) {
      for (std::size_t index = 0; index < nodes_.size(); index += outage.every_nth_node) {
        nodes_[index].faults.assign(run <= outage.runs, outage.fault);
      }
      run_everywhere();
      busiest = std::max(busiest, std::exchange(busy_, {}));
      if (site_.count_drained() > allowed) last_run_over = run;
    }
    print(format("| {} | {} | {} | {} | {} | {} | {} | {} | {} | {} |\n", nodes_.size(),
                 outage.name, allowed, peak_drained_, site_.count_drained(), last_run_over,
                 requests_, format_duration(busiest), format_duration(longest_queue_), peak_gets_));
    if (site_.count_drained() > allowed) {
      scorecard.at_most("drained at the end", static_cast<double>(site_.count_drained()),
                        static_cast<double>(allowed));
    }
  }

 private:
  // slurmctld reaches all nodes within about a second.
  void run_everywhere() {
    const Duration started = site_.now;
    for (auto& node : nodes_) {
      timeline_.start(started + Duration(site_.random() % 1000000), [&node] { node.run(); });
    }
    timeline_.run_to_the_end();
    site_.now = std::max(site_.now, started + kInterval);
  }

  Result<void> serve(Request request, const std::function<void()>& effect) {
    timeline_.sleep(kStartOfScontrol);
    const Duration work = request == Request::kReadTable
                              ? kTablePerThousandNodes * static_cast<long>(nodes_.size()) / 1000
                              : kSmallRequest;
    ++requests_;
    busy_ += work;
    free_at_ = std::max(free_at_, site_.now) + work;
    const Duration delay = free_at_ - site_.now;
    longest_queue_ = std::max(longest_queue_, delay);
    timeline_.at(free_at_, [this, request, effect] {
      effect();
      if (request == Request::kUpdate) {
        peak_drained_ = std::max(peak_drained_, site_.count_drained());
      }
    });
    timeline_.sleep(std::min(delay, kScontrolGivesUp));
    if (delay > kScontrolGivesUp) return Error{"the controller does not answer"};
    return {};
  }

  SimulatedSite site_;
  Timeline timeline_;
  std::deque<SimulatedNode> nodes_;
  Duration free_at_{};
  Duration busy_{};
  Duration longest_queue_{};
  std::size_t requests_ = 0;
  std::size_t peak_drained_ = 0;
  std::map<long, std::size_t> gets_;
  std::size_t peak_gets_ = 0;
};

void simulate_sites(Scorecard& scorecard) {
  const Outage outages[] = {{"none", 1, link_down(), 0},
                            {"subnet manager away for 4 min", 1, group_lost(), 2},
                            {"1% lose their link", 100, link_down(), kRuns},
                            {"25% lose their link", 4, link_down(), kRuns},
                            {"all lose their group", 1, group_lost(), kRuns}};
  print(
      "| Nodes | Fault | MaxDrain | Most drained | Drained after 1 h | Last run over MaxDrain "
      "| Requests in 1 h | Controller's time in the worst run | Longest queue "
      "| Most Gets a second |\n");
  for (const std::size_t size : {2000UL, 10000UL}) {
    for (const auto& outage : outages) Trial(size).report(outage, scorecard);
  }
}

}  // namespace
}  // namespace stepmortem::test

int main() {
  return stepmortem::test::run_benchmark(stepmortem::test::simulate_sites);
}
