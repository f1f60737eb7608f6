#include "recorder/daemon/step_watcher.h"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

#include "common/events/recorder_socket.h"
#include "recorder/crashes/slurmstepd_stacks.h"
#include "recorder/daemon/step_end.h"
#include "recorder/evidence/queue_pairs.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// Watching goes on this long after the last step, so that a stream of steps does not restart it.
constexpr Duration kLinger = 3s;
constexpr Duration kLifeCheckInterval = 2s;
// A dying process may close its socket just before it lets go of its file.
constexpr Duration kTimeToDie = 50ms;
// The loop runs at once when it is woken. After a delay this long, it was stopped or starved.
constexpr Duration kLongestDelay = 3s;

// These go into file names.
bool names_a_step(const EventOrigin& origin) {
  const auto is_plain = [](const std::string& name) {
    return !name.empty() &&
           name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
  };
  return origin.step && is_plain(origin.step->step) && is_plain(origin.writer);
}

// Empty when nothing more is there for now, or the peer has gone, which closes the socket.
std::optional<Event> receive(Connection& connection) {
  while (connection.socket) {
    char packet[kMaxRecorderMessage];
    const ssize_t size = recv(connection.socket.get(), packet, sizeof packet, 0);
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) break;
    // A peer that left without reading all is reported first; what it sent comes after.
    if (size < 0 && errno == ECONNRESET) continue;
    if (size <= 0) {
      connection.socket.reset();
    } else if (auto message = parse_event({packet, static_cast<std::size_t>(size)})) {
      if (names_a_step(message->origin) || message->is<message::StacksWanted>() ||
          message->is<message::NodeReported>())
        return std::move(*message);
    }
  }
  return std::nullopt;
}

void write_port_events(WatchedStep& step, const std::vector<event::PortEvent>& events) {
  for (const auto& event : events) step.write(event);
  if (step.port_events.has_dropped_any()) {
    step.note(format("After {} port events, only each port's first and last of a kind were kept.",
                     PortEventLimit::kAlwaysKept));
  }
}

}  // namespace

StepWatcher::StepWatcher(const Config& config, Helpers& helpers, Upkeep& upkeep)
    : config_(config),
      helpers_(helpers),
      upkeep_(upkeep),
      snapshots_(config, helpers),
      kernel_log_end_(config),
      gpfs_log_end_(config, helpers),
      tracker_(config, helpers),
      ports_(config) {
  snapshots_.request(uptime());              // For the plugin to find.
  kernel_log_end_.now(Deadline::after(1s));  // Catching up takes longest the first time.
}

void StepWatcher::adopt_running_steps() {
  const auto directory = open_steps_directory(config_);
  for (const auto& name : list_directory(directory).value_or({})) {
    const RecordedStep found = read_recorded_step(config_, format("{}/{}", directory, name));
    if (!found.running || found.ended || !names_a_step(found.origin)) continue;
    if (steps_.count(found.origin.step->stepd) > 0) continue;
    Progress& progress = watch(found.origin, found.slurmstepd, Duration());
    if (found.restart) progress.step->set_restart_count(*found.restart);
    progress.step->note(
        "The recorder started during the step, and may have missed crashes and "
        "log lines before then.");
    progress.check_life_at = uptime() + kLifeCheckInterval;
  }
}

void StepWatcher::refill_run_dir() {
  for (const auto& [id, progress] : steps_) {
    if (!progress.ended_at) progress.step->mark_open();
  }
  snapshots_.request(uptime());
}

StepWatcher::Progress& StepWatcher::watch(const EventOrigin& plugin, pid_t slurmstepd,
                                          Duration started) {
  Progress& progress = steps_[plugin.step->stepd];
  if (progress.step) return progress;
  std::shared_ptr<WatchedJob> job;
  std::set<std::uint32_t> other_jobs;
  for (auto& [id, other] : steps_) {
    if (!other.step) continue;
    if (other.step->id().job == plugin.step->job) {
      job = other.step->job;
    } else if (!other.ended_at) {
      other_jobs.insert(other.step->id().job);
      // Enough to say that the node was shared.
      if (other.step->other_jobs.size() < 1000) other.step->other_jobs.insert(plugin.step->job);
    }
  }
  progress.step =
      std::make_shared<WatchedStep>(config_, plugin, job ? job : std::make_shared<WatchedJob>());
  WatchedStep& step = *progress.step;
  step.slurmstepd = slurmstepd;
  step.other_jobs = std::move(other_jobs);
  if (plugin.step->step == "batch") step.job->batch_step = progress.step;
  tracker_.follow(progress.step, started);
  open_log_windows(progress.step);
  ports_.start();
  rest_at_.reset();
  return progress;
}

void StepWatcher::open_log_windows(const StepPointer& step) {
  step->log_start = kernel_log_end_.now(Deadline::after(50ms));
  gpfs_log_end_.request(
      uptime() - GpfsLogEnd::kSharingWindow, [step](const Result<FilePosition>& end) {
        if (!end)
          return step->note(format("The GPFS log could not be read: {}.", end.error().message));
        step->log_start.gpfs = *end;
      });
}

// The plugin connects again when a message does not get through, so a step may be known already.
void StepWatcher::meet_strangers() {
  for (auto stranger = strangers_.begin(); stranger != strangers_.end();) {
    const auto message = receive(*stranger);
    if (message && message->is<message::RecordGrew>()) {
      upkeep_.note_change(message->origin.step->job, true);
    } else if (message && message->is<message::NodeReported>()) {
      upkeep_.note_report();
    } else if (message && message->is<message::StacksWanted>()) {
      tracker_.answer(*message->as<message::StacksWanted>(), std::move(stranger->socket));
    } else if (message) {
      const bool is_start = message->is<message::StepStarted>();
      Progress& progress =
          watch(message->origin, stranger->pid, is_start ? message->uptime : Duration());
      read_messages(progress);
      progress.step->connection = std::move(*stranger);
      progress.check_life_at.reset();
      take_message(*message, progress);
    }
    stranger = stranger->socket ? std::next(stranger) : strangers_.erase(stranger);
  }
}

void StepWatcher::read_messages(Progress& progress) {
  Connection& connection = progress.step->connection;
  if (!connection.socket) return;
  while (const auto message = receive(connection)) take_message(*message, progress);
  if (!connection.socket && !progress.ended_at) progress.check_life_at = uptime() + kTimeToDie;
}

void StepWatcher::take_message(const Event& message, Progress& progress) {
  WatchedStep& step = *progress.step;
  if (message.restart) step.set_restart_count(*message.restart);
  const Duration sent = std::min(message.uptime, uptime());
  if (message.is<message::StepStarted>()) {
    owe_snapshot(progress, SnapshotTime::kStart, sent - SnapshotTaker::kSharingWindow, false);
  } else if (const auto task = message.as<message::TaskFailed>()) {
    if (task->waits_for_notices) progress.asked_at = uptime();
    if (task->waits_for_notices && step.id().step == "batch")
      progress.last_line.emplace(snapshots_);
    if (step.id().step != "batch") step.job->warn_batch_step();
    write_port_events(step, step.port_events.take_held());
    record_queue_pairs_once(progress.step, tracker_.processes_of(step), helpers_);
  } else if (const auto ended = message.as<message::StepEnded>()) {
    step.output = *ended;
    end(progress, sent, ended->failed);
  } else if (const auto crashed = message.as<message::Crashed>()) {
    progress.crashed = true;
    step.job->take_note_of(message);
    trace_slurmstepd(progress.step, crashed->tid, helpers_);
  }
}

void StepWatcher::check_life(Progress& progress) {
  if (!progress.check_life_at || uptime() < *progress.check_life_at) return;
  const Duration delay = uptime() - *progress.check_life_at;
  progress.check_life_at = uptime() + kLifeCheckInterval;
  WatchedStep& step = *progress.step;
  if (step.slurmstepd_lives()) return;
  step.end_seen_late = delay > kLongestDelay;
  // Readers see a dead slurmstepd for themselves, but only the recorder knows when it died.
  const bool has_record = step.facts().origin.step.has_value();
  if (has_record && !progress.crashed && !step.facts().ended) step.write(event::StepVanished{true});
  end(progress, uptime(), !step.facts().ended_well);
}

void StepWatcher::end(Progress& progress, Duration when, bool failed) {
  progress.check_life_at.reset();
  if (progress.ended_at) return;
  progress.ended_at = uptime();
  progress.step->failed = failed;
  if (uptime() - when > kLongestDelay) progress.step->end_seen_late = true;
  progress.step->job->troubled |= failed;  // The plugin has written what shows it.
  if (failed) progress.step->job->warn_batch_step();
  owe_snapshot(progress, SnapshotTime::kEnd, when, failed);
}

void StepWatcher::owe_snapshot(Progress& progress, SnapshotTime at, Duration since,
                               bool has_failed) {
  progress.owed.push_back({at, since});
  if (has_failed) {
    snapshots_.request_with_administrator(since, std::max(progress.step->facts().node_count, 1));
  } else {
    snapshots_.request(since);
  }
}

void StepWatcher::write_ready_snapshots(Progress& progress) {
  auto& owed = progress.owed;
  while (!owed.empty()) {
    const Snapshot* snapshot = snapshots_.snapshot_since(owed.front().since);
    if (!snapshot) return;
    WatchedStep& step = *progress.step;
    // More follows the last snapshot of a job in trouble, and a reader must know if that is lost.
    progress.promised_record_end = owed.front().at == SnapshotTime::kEnd && step.job->troubled;
    step.write(event::Fabric{*snapshot, owed.front().at, step.end_seen_late,
                             progress.promised_record_end, step.other_jobs.size(),
                             step.log_start.kernel_sequence});
    owed.erase(owed.begin());
  }
}

// A task's exit waits only for the first stack, and the batch step's end for them all.
void StepWatcher::answer(Progress& progress) {
  if (progress.last_line) {
    auto line = progress.last_line->find(progress.step, snapshots_, helpers_);
    if (!line) return;
    progress.last_line.reset();
    progress.closing_notice = std::move(*line);
  }
  if (!progress.asked_at || !tracker_.has_seen_all_before(*progress.asked_at)) return;
  WatchedStep& step = *progress.step;
  const bool is_batch = step.id().step == "batch";
  auto& notices = step.job->notices;
  const auto for_it = std::stable_partition(notices.begin(), notices.end(), [&](const Notice& one) {
    return !is_batch && one.step != &step;
  });
  if (step.job->stacks_being_unwound > 0 && (is_batch || for_it == notices.end())) return;
  std::string packet(1, kNoticesPacket);
  for (auto notice = for_it; notice != notices.end(); ++notice) packet += notice->text;
  notices.erase(for_it, notices.end());
  if (!progress.closing_notice.empty()) {
    packet.resize(std::min(packet.size(), kMaxRecorderMessage / 4 * 3));
    packet += '\n' + std::exchange(progress.closing_notice, "");
  }
  step.send(std::string_view(packet).substr(0, kMaxRecorderMessage));
  progress.asked_at.reset();
}

void StepWatcher::record_port_event(const event::PortEvent& event) {
  for (auto& [id, progress] : steps_) {
    WatchedStep& step = *progress.step;
    if (!progress.end_is_recorded) write_port_events(step, step.port_events.add(event));
    if (event.stops_traffic()) step.job->warn_batch_step();
  }
}

// An Xid names a pid. A job that has died of one must still be known when its neighbours end.
void StepWatcher::introduce_neighbours(WatchedStep& ended) {
  const auto introduce = [this](WatchedStep& step, WatchedStep& to) {
    constexpr std::size_t kMostNeighbours = 16384;
    if (to.neighbours.size() >= kMostNeighbours) return;
    to.neighbours.merge(tracker_.processes_of(step));
    for (const auto& [pid, task] : step.facts().tasks) to.neighbours.insert(pid);
  };
  for (auto& [id, other] : steps_) {
    if (other.end_is_recorded || other.step->job == ended.job) continue;
    introduce(ended, *other.step);
    introduce(*other.step, ended);
  }
}

// It may never end.
void StepWatcher::pass_on_stuck_step(Progress& progress) {
  const WatchedStep& step = *progress.step;
  if (!step.found_stuck_processes || std::exchange(progress.is_known_to_be_stuck, true)) return;
  upkeep_.note_change(step.id().job, true);
  if (!std::exchange(step.job->logged, true)) log_incident(config_, step.id().job, helpers_);
}

void StepWatcher::drop_finished_steps() {
  for (auto entry = steps_.begin(); entry != steps_.end();) {
    const Progress& progress = entry->second;
    if (!progress.end_is_recorded || !progress.owed.empty() || progress.step->connection.socket ||
        progress.step.use_count() > 1) {
      ++entry;
      continue;
    }
    if (progress.promised_record_end) progress.step->write(event::RecordEnd());
    const std::uint32_t id = progress.step->id().job;
    const auto job = progress.step->job;
    entry = steps_.erase(entry);
    if (job->troubled && !std::exchange(job->logged, true)) log_incident(config_, id, helpers_);
    if (job->troubled || job.use_count() == 1) upkeep_.note_change(id, job->troubled);
    upkeep_.note_finished_step();
    if (steps_.empty()) rest_at_ = uptime() + kLinger;
  }
}

void StepWatcher::advance() {
  meet_strangers();
  for (auto& [id, progress] : steps_) {
    read_messages(progress);
    check_life(progress);
  }
  tracker_.advance();
  snapshots_.advance();
  for (const auto& event : ports_.take_events()) record_port_event(event);
  helpers_.advance();
  for (auto& [id, progress] : steps_) {
    write_ready_snapshots(progress);
    answer(progress);
    pass_on_stuck_step(progress);
    if (progress.ended_at && !progress.end_is_recorded &&
        tracker_.has_seen_all_before(*progress.ended_at)) {
      progress.end_is_recorded = true;
      const auto processes = tracker_.processes_of(*progress.step);
      const LogCursor kernel_log_end = kernel_log_end_.now(Deadline::after(50ms));
      if (kernel_log_end.kernel_sequence != progress.step->log_start.kernel_sequence)
        introduce_neighbours(*progress.step);
      tracker_.forget(progress.step);
      write_port_events(*progress.step, progress.step->port_events.take_held());
      record_step_end(progress.step, processes, kernel_log_end, gpfs_log_end_, helpers_);
    }
  }
  drop_finished_steps();
  if (rest_at_ && uptime() >= *rest_at_) {
    rest_at_.reset();
    tracker_.rest();
    ports_.stop();
  }
}

void StepWatcher::add_waits(Waiting& waiting) const {
  for (const auto& stranger : strangers_) waiting.on(stranger.socket.get());
  for (const auto& [id, progress] : steps_) {
    waiting.on(progress.step->connection.socket.get());
    waiting.until(progress.check_life_at);
    if (progress.last_line) waiting.until(progress.last_line->wake_at());
  }
  waiting.until(snapshots_.wake_at());
  waiting.on(ports_.fd());
  waiting.until(rest_at_);
  tracker_.add_waits(waiting);
}

}  // namespace stepmortem
