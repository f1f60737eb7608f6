#include "recorder/daemon/recorder.h"

#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <filesystem>

#include "common/base/console.h"
#include "common/base/trusted_directory.h"
#include "common/config/folders.h"
#include "common/events/recorder_socket.h"
#include "common/events/spool.h"
#include "recorder/daemon/query_service.h"
#include "recorder/daemon/step_watcher.h"
#include "recorder/hangs/python_frames.h"
#include "recorder/loop/priority.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// At a stop, steps that have just ended still get their snapshot.
constexpr Duration kStopGrace = 1s;
constexpr Duration kPauseAfterFailedAccept = 1s;
// The first pause lets an "rm -r" of RunDir finish.
constexpr Duration kShortestReopenPause = 200ms;
constexpr Duration kLongestReopenPause = 10s;

Result<Listener> listen_in_run_dir(const Config& config) {
  const auto made = make_trusted_directory(config.run_dir);
  auto listener = made ? Listener::open(config) : made.error();
  if (listener || listener.error().code != EROFS) return listener;
  return Error{listener.error().message +
               "; the recorder needs a RunDir that it can write to, and until it has one, steps "
               "get no stacks, logs or fabric snapshots"};
}

class Recorder {
 public:
  Recorder(const Config& config, Listener listener, UniqueFd signals)
      : config_(config),
        listener_(std::move(listener)),
        signals_(std::move(signals)),
        queries_(config),
        upkeep_(config, helpers_),
        steps_(config, helpers_, upkeep_) {
    const auto why = steps_.why_no_stacks();
    if (!why.empty() && config.task_stacks != StacksTaken::kNone)
      complain("no stacks of tasks: " + why);
    write_status();
  }

  void run() {
    steps_.adopt_running_steps();
    for (;;) {
      take_signals();
      accept_steps();
      keep_listening();
      steps_.advance();
      if (stop_at_) steps_.hurry();
      upkeep_.advance();
      queries_.advance();
      const bool has_work = steps_.has_pending_snapshots() || !helpers_.idle();
      if (stop_at_ && (uptime() >= *stop_at_ || !has_work)) return;
      wait();
    }
  }

 private:
  void write_status() const {
    const RecorderStatus status{std::filesystem::absolute(config_.file), config_.node,
                                steps_.why_no_stacks(), find_py_spy(), has_real_time_priority()};
    static_cast<void>(replace_file(recorder_status_path(config_), to_line(to_json(status)), 0640));
  }

  // Steps that are connected stay so. New ones find the recorder only by its socket's name.
  void keep_listening() {
    if (listener_ && !listener_->is_in_place() && !reopen_at_) {
      complain(format("the socket or lock in {} was removed; making it again", config_.run_dir));
      reopen_pause_ = kShortestReopenPause;
      reopen_at_ = uptime() + reopen_pause_;
    }
    if (!reopen_at_ || uptime() < *reopen_at_) return;
    reopen_at_.reset();
    listener_.reset();  // Closing it later would give up the new lock on the same file.
    auto listener = listen_in_run_dir(config_);
    if (!listener) {
      if (std::exchange(reopen_problem_, listener.error().message) != listener.error().message)
        complain("cannot listen, and will try again: " + reopen_problem_);
      reopen_pause_ = std::min(reopen_pause_ * 2, kLongestReopenPause);
      reopen_at_ = uptime() + reopen_pause_;
      return;
    }
    listener_.emplace(std::move(*listener));
    reopen_problem_.clear();
    write_status();
    queries_.restart();
    steps_.refill_run_dir();
    steps_.adopt_running_steps();
    complain("listening again in " + config_.run_dir);
  }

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
    if (!listener_) return;
    auto connection = listener_->accept();
    for (; connection; connection = listener_->accept())
      steps_.add_connection(std::move(*connection));
    if (connection.error().code == EAGAIN) return;
    // We may be out of descriptors. The listener stays readable, and polling it would spin.
    complain(connection.error().message);
    accept_again_at_ = uptime() + kPauseAfterFailedAccept;
  }

  void wait() {
    Waiting waiting;
    waiting.on(signals_.get());
    if (listener_) {
      if (!accept_again_at_) waiting.on(listener_->fd());
      waiting.on(listener_->changes_fd());
    }
    waiting.until(reopen_at_);
    waiting.until(accept_again_at_);
    waiting.until(stop_at_);
    steps_.add_waits(waiting);
    upkeep_.add_waits(waiting);
    queries_.add_waits(waiting);
    helpers_.add_waits(waiting);
    waiting.sleep();
  }

  const Config& config_;
  std::optional<Listener> listener_;
  UniqueFd signals_;
  Helpers helpers_;
  QueryService queries_;
  Upkeep upkeep_;
  StepWatcher steps_;
  std::optional<Duration> stop_at_;
  std::optional<Duration> accept_again_at_;
  std::optional<Duration> reopen_at_;
  Duration reopen_pause_{};
  std::string reopen_problem_;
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

// Each running step takes a few descriptors, and each CPU six.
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
  auto listener = listen_in_run_dir(config);
  if (!listener) return listener.error();
  if (auto prepared = prepare_directories(config); !prepared) return prepared;
  take_priority_over_jobs();
  Recorder(config, std::move(*listener), std::move(signals)).run();
  return {};
}

}  // namespace stepmortem
