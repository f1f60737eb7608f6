#include "spank/recorder/watched_step.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "common/base/console.h"
#include "common/base/exit_status.h"
#include "common/base/text.h"
#include "common/events/event_types.h"
#include "common/events/layout.h"
#include "common/events/recorder_socket.h"
#include "spank/recorder/thread_stacks.h"

namespace stepmortem {
namespace {

// The step's name goes into a file name.
bool names_a_step(const Event& message) {
  const auto& step = message.origin.step;
  return step && !step->step.empty() &&
         step->step.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789") == std::string::npos;
}

}  // namespace

void WatchedStep::add_descriptors(std::vector<pollfd>& descriptors) const {
  descriptors.push_back({connection_.socket.get(), POLLIN, 0});
  if (tracer_) descriptors.push_back({tracer_->output_fd(), POLLIN, 0});
}

std::optional<Duration> WatchedStep::wake_at() const {
  if (!tracer_) return std::nullopt;
  return trace_started_ + kCrashAnswerTimeout;
}

void WatchedStep::advance() {
  while (connection_.socket) {
    char packet[kMaxRecorderMessage];
    const ssize_t size = recv(connection_.socket.get(), packet, sizeof packet, 0);
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) break;
    if (size <= 0) {
      take_hang_up();
    } else if (const auto message = parse_event({packet, static_cast<std::size_t>(size)})) {
      if (names_a_step(*message)) take_message(*message);
    }
  }
  if (!tracer_ || (tracer_->read_output() && uptime() < *wake_at())) return;
  const auto status = tracer_->wait(Deadline::after(std::chrono::milliseconds(100)));
  Json result = parse_object(tracer_->output());
  if (result.is_null()) {
    result["problem"] = format("the tracer {} before it had the stacks",
                               status ? describe_wait_status(*status) : "was given up");
  }
  finish_trace(std::move(result));
}

void WatchedStep::take_message(const Event& message) {
  if (!writer_) {
    EventOrigin origin = message.origin;
    origin.writer = "recorder-" + unique_suffix();
    writer_ = std::make_unique<EventWriter>(std::move(origin));
  }
  if (message.restart) writer_->set_restart_count(*message.restart);
  const Duration sent = std::min(message.uptime, uptime());
  if (message.type == event::kStepStart) {
    owe_snapshot("start", sent - SnapshotTaker::kSharingWindow, false);
  } else if (message.type == event::kStepEnd && !std::exchange(ended_, true)) {
    owe_snapshot("end", sent, flag_at(message.json, "failed").value_or(false));
  } else if (message.type == event::kCrash && !tracer_) {
    crashed_ = true;
    start_trace(int_at(message.json, "tid").value_or(0));
  }
}

void WatchedStep::take_hang_up() {
  connection_.socket.reset();
  if (!writer_ || ended_) return;
  // Readers see a dead slurmstepd for themselves, but only the recorder knows when it died.
  if (!crashed_) write(event::kStepVanished, R"({"seen":true})");
  owe_snapshot("end", uptime(), true);
}

void WatchedStep::owe_snapshot(std::string_view at, Duration since, bool urgent) {
  owed_.push_back({at, since});
  snapshots_.request(since, urgent);
}

void WatchedStep::write_ready_snapshots() {
  while (!owed_.empty()) {
    const std::string* snapshot = snapshots_.snapshot_since(owed_.front().since);
    if (!snapshot) return;
    write(event::kFabric, format(R"({{"at":"{}","fabric":{}}})", owed_.front().at, *snapshot));
    owed_.erase(owed_.begin());
  }
}

bool WatchedStep::finished() const {
  return !connection_.socket && owed_.empty() && !tracer_;
}

void WatchedStep::start_trace(pid_t crashed_thread) {
  crashed_thread_ = crashed_thread;
  trace_started_ = uptime();
  // A copy without close-on-exec, which the child therefore keeps.
  const UniqueFd peer(fcntl(connection_.socket.get(), F_DUPFD, STDERR_FILENO + 1));
  auto tracer = Child::start([&](int output) {
    // The kernel lets slurmstepd go when its tracer dies, whatever state the recorder is in.
    if (arm_kill_timer(kTraceTimeout) < 0) return;
    write_all(output, to_line(trace_threads(connection_.pid, peer.get())));
  });
  if (tracer) {
    tracer_ = std::move(*tracer);
  } else {
    finish_trace({{"problem", tracer.error().message}});
  }
}

void WatchedStep::finish_trace(Json result) {
  tracer_.reset();
  result["pid"] = connection_.pid;
  result["tid"] = crashed_thread_;
  write(event::kCrashThreads, to_line(result));
  send(connection_.socket.get(), "\n", 1, MSG_NOSIGNAL);
}

void WatchedStep::write(std::string_view type, std::string_view members) {
  Result<void> done;
  if (!writer_->has_file()) done = create_event_file(config_, *writer_);
  if (done) done = writer_->write(type, members);
  if (!done && !std::exchange(write_failed_, true)) complain(done.error().message);
}

}  // namespace stepmortem
