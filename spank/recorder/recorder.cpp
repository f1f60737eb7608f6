#include "spank/recorder/recorder.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <list>

#include "common/base/console.h"
#include "common/base/text.h"
#include "common/events/retention.h"
#include "common/events/spool.h"
#include "spank/recorder/watched_step.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// A generous guess at what one step adds to the spool, to know when to measure it again.
constexpr std::uint64_t kBytesPerStep = std::uint64_t{64} << 10;
constexpr Duration kRetentionTimeout = 5min;
// At a stop, steps that have just ended still get their snapshot.
constexpr Duration kStopGrace = 1s;
constexpr Duration kAcceptRest = 1s;

class Recorder {
 public:
  Recorder(const Config& config, Listener listener, UniqueFd signals)
      : config_(config),
        listener_(std::move(listener)),
        signals_(std::move(signals)),
        snapshots_(config) {}

  void run() {
    snapshots_.request(uptime(), false);  // For the plugin to find.
    for (;;) {
      take_signals();
      accept_steps();
      for (auto& step : steps_) step.advance();
      snapshots_.advance();
      for (auto& step : steps_) step.write_ready_snapshots();
      drop_finished_steps();
      advance_retention();
      if (stop_at_ && (uptime() >= *stop_at_ || !has_work())) return;
      wait();
    }
  }

 private:
  void take_signals() {
    signalfd_siginfo signal{};
    while (read(signals_.get(), &signal, sizeof signal) == sizeof signal) {
      if (signal.ssi_signo == SIGCHLD) reap_abandoned_children();
      if (signal.ssi_signo != SIGCHLD && !stop_at_) stop_at_ = uptime() + kStopGrace;
    }
  }

  void accept_steps() {
    if (accept_again_at_ && uptime() < *accept_again_at_) return;
    accept_again_at_.reset();
    auto connection = listener_.accept();
    for (; connection; connection = listener_.accept()) {
      steps_.emplace_back(config_, snapshots_, std::move(*connection));
    }
    if (connection.error().code == EAGAIN) return;
    // Out of descriptors, say. The listener stays readable, and polling it would spin.
    complain(connection.error().message);
    accept_again_at_ = uptime() + kAcceptRest;
  }

  void drop_finished_steps() {
    const std::size_t before = steps_.size();
    steps_.remove_if([](const WatchedStep& step) { return step.finished(); });
    unmeasured_bytes_ += (before - steps_.size()) * kBytesPerStep;
  }

  void advance_retention() {
    if (retention_) {
      if (retention_->read_output() && uptime() < retention_started_ + kRetentionTimeout) return;
      measured_bytes_ = parse_integer<std::uint64_t>(retention_->output()).value_or(0);
      retention_.reset();
    }
    const bool may_be_full =
        unmeasured_bytes_ > 0 && measured_bytes_ + unmeasured_bytes_ > config_.spool_max_bytes;
    if (retention_started_ != Duration() && !may_be_full) return;
    retention_started_ = uptime();
    unmeasured_bytes_ = 0;
    auto child = Child::start(
        [&](int output) { write_all(output, std::to_string(enforce_retention(config_))); });
    if (child) retention_ = std::move(*child);
  }

  bool has_work() const {
    const auto is_tracing = [](const WatchedStep& step) { return step.wake_at().has_value(); };
    return snapshots_.wake_at() || std::any_of(steps_.begin(), steps_.end(), is_tracing);
  }

  void wait() {
    std::vector<pollfd> descriptors = {{signals_.get(), POLLIN, 0},
                                       {accept_again_at_ ? -1 : listener_.fd(), POLLIN, 0},
                                       {snapshots_.fd(), POLLIN, 0}};
    std::optional<Duration> soonest;
    const auto wake_by = [&](std::optional<Duration> time) {
      if (time && (!soonest || time < soonest)) soonest = time;
    };
    wake_by(stop_at_);
    wake_by(accept_again_at_);
    wake_by(snapshots_.wake_at());
    if (retention_) {
      descriptors.push_back({retention_->output_fd(), POLLIN, 0});
      wake_by(retention_started_ + kRetentionTimeout);
    }
    for (const auto& step : steps_) {
      step.add_descriptors(descriptors);
      wake_by(step.wake_at());
    }
    poll(descriptors.data(), descriptors.size(),
         soonest ? Deadline::after(*soonest - uptime()).poll_timeout() : -1);
  }

  const Config& config_;
  Listener listener_;
  UniqueFd signals_;
  SnapshotTaker snapshots_;
  std::list<WatchedStep> steps_;
  std::optional<Duration> stop_at_;
  std::optional<Duration> accept_again_at_;

  std::optional<Child> retention_;
  Duration retention_started_{};
  std::uint64_t measured_bytes_ = 0;
  std::uint64_t unmeasured_bytes_ = 0;
};

UniqueFd catch_signals() {
  // Losing the log, or a reload request meant for other daemons, is no reason to stop.
  for (const int ignored : {SIGPIPE, SIGHUP}) signal(ignored, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int caught : {SIGTERM, SIGINT, SIGCHLD}) sigaddset(&signals, caught);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  return UniqueFd(signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC));
}

// Each running step takes two.
void allow_many_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

Result<void> run_recorder(const Config& config) {
  UniqueFd signals = catch_signals();
  if (!signals) return errno_error("catch", "signals");
  allow_many_descriptors();
  if (auto prepared = prepare_directories(config); !prepared) return prepared;
  auto listener = Listener::open(config);
  if (!listener) return listener.error();
  Recorder(config, std::move(*listener), std::move(signals)).run();
  return {};
}

}  // namespace stepmortem
