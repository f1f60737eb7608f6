#include "spank/recorder/recorder.h"

#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <filesystem>

#include "common/base/console.h"
#include "common/events/layout.h"
#include "common/events/spool.h"
#include "spank/recorder/priority.h"
#include "spank/recorder/step_watcher.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// At a stop, steps that have just ended still get their snapshot.
constexpr Duration kStopGrace = 1s;
constexpr Duration kAcceptRest = 1s;

class Recorder {
 public:
  Recorder(const Config& config, Listener listener, UniqueFd signals)
      : listener_(std::move(listener)),
        signals_(std::move(signals)),
        upkeep_(config, helpers_),
        steps_(config, helpers_, upkeep_) {
    const auto why = steps_.why_no_stacks();
    if (!why.empty() && config.task_stacks) complain("no stacks of tasks: " + why);
    const Json status = {{"config", std::filesystem::absolute(config.file).native()},
                         {"node", config.node},
                         {"no_stacks", why}};
    static_cast<void>(replace_file(recorder_status_path(config), to_line(status), 0640));
  }

  void run() {
    steps_.adopt_running_steps();
    for (;;) {
      take_signals();
      accept_steps();
      steps_.advance();
      upkeep_.advance();
      const bool has_work = steps_.owes_snapshots() || !helpers_.idle();
      if (stop_at_ && (uptime() >= *stop_at_ || !has_work)) return;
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
    for (; connection; connection = listener_.accept())
      steps_.add_connection(std::move(*connection));
    if (connection.error().code == EAGAIN) return;
    // Out of descriptors, say. The listener stays readable, and polling it would spin.
    complain(connection.error().message);
    accept_again_at_ = uptime() + kAcceptRest;
  }

  void wait() {
    Waiting waiting;
    waiting.on(signals_.get());
    if (!accept_again_at_) waiting.on(listener_.fd());
    waiting.until(accept_again_at_);
    waiting.until(stop_at_);
    steps_.add_waits(waiting);
    upkeep_.add_waits(waiting);
    helpers_.add_waits(waiting);
    waiting.sleep();
  }

  Listener listener_;
  UniqueFd signals_;
  Helpers helpers_;
  Upkeep upkeep_;
  StepWatcher steps_;
  std::optional<Duration> stop_at_;
  std::optional<Duration> accept_again_at_;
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

// Each running step takes some, and each CPU six.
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
  take_priority_over_jobs();
  Recorder(config, std::move(*listener), std::move(signals)).run();
  return {};
}

}  // namespace stepmortem
