#include "recorder/step/watched_step.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "common/base/console.h"
#include "common/events/spool.h"

namespace stepmortem {

void WatchedJob::warn_batch_step() {
  if (batch_step && !std::exchange(batch_step_was_warned, true))
    batch_step->send({&kTroubleSeenPacket, 1});
}

WatchedStep::WatchedStep(const Config& config, Helpers& helpers, const EventOrigin& plugin,
                         std::shared_ptr<WatchedJob> its_job)
    : job(std::move(its_job)),
      config_(config),
      helpers_(helpers),
      id_(*plugin.step),
      plugin_file_(step_file_path(config, id_, plugin.writer)),
      writer_(EventOrigin{plugin.node, plugin.boot, "recorder-" + unique_suffix(), id_}) {}

void WatchedStep::submit(HelperTask task, std::size_t most_at_once, Duration pause) {
  task.then = awaited(std::move(task.then));
  helpers_.submit(std::move(task), most_at_once, pause);
}

void WatchedStep::finish() {
  state = State::kFinished;
  writer_.reset();  // The archive takes only files whose writer has given up its lock.
  if (job->batch_step == this) job->batch_step = nullptr;
}

const RecordedStep& WatchedStep::facts() {
  struct stat status {};
  if (stat(plugin_file_.c_str(), &status) == 0 && status.st_size != facts_size_) {
    facts_size_ = status.st_size;
    facts_ = read_recorded_step(config_, plugin_file_);
  }
  return facts_;
}

bool WatchedStep::slurmstepd_lives() const {
  const auto file = open_regular_file(plugin_file_);
  return file && has_live_writer(file->get());
}

void WatchedStep::mark_open() const {
  if (const auto mark = link_open_step(config_, id(), plugin_file_); !mark)
    complain(mark.error().message);
}

std::string WatchedStep::user_queue(std::string_view purpose) {
  return format("{} of uid {}", purpose, facts().uid.value_or(0));
}

void WatchedStep::write_own_keys(const Event& event) {
  if (state == State::kFinished) return;
  job->take_note_of(event);
  Result<void> done;
  if (!writer_->has_file()) done = create_event_file(config_, *writer_);
  if (done) done = writer_->write(event.type, to_line(event.json));
  if (!done && !std::exchange(write_failed_, true)) complain(done.error().message);
}

void WatchedStep::write_log(event::LogSource source, const Result<LogReading>& answer) {
  constexpr std::size_t kMostFindings = 64;
  LogReading reading = answer ? *answer : LogReading{{}, {}, {answer.error().message}};
  if (reading.findings.size() > kMostFindings) {
    reading.notices.push_back(count_of(reading.findings.size() - kMostFindings, "lesser finding") +
                              " left out");
    reading.findings.resize(kMostFindings);
  }
  if (reading.findings.empty() && reading.notices.empty()) return;
  write(event::Log{source, std::move(reading.findings), std::move(reading.notices)});
}

void WatchedStep::note(const std::string& text) {
  constexpr std::size_t kMostNotes = 16;
  if (notes_.size() < kMostNotes && notes_.insert(text).second) write(event::StepNote{text});
}

void WatchedStep::record_signal_from_slurmstepd(int signal, Duration time) {
  if (signal == SIGKILL && !got_sigkill_at)
    got_sigkill_at = uptime() - std::max(wall_time() - time, Duration());
  if (signal == SIGTERM && !std::exchange(got_sigterm, true))
    write(event::StepSignal{signal, time});
}

void WatchedStep::send(std::string_view packet) const {
  ::send(connection.socket.get(), packet.data(), packet.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

}  // namespace stepmortem
