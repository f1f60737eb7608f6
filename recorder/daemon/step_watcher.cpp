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
using State = WatchedStep::State;

// Watching goes on this long after the last step, so that a stream of steps does not restart it.
constexpr Duration kLinger = 3s;
constexpr Duration kLifeCheckInterval = 2s;
// A dying process may close its socket just before it lets go of its file.
constexpr Duration kTimeToDie = 50ms;
// The loop runs at once when it is woken. After a delay this long, it was stopped or starved.
constexpr Duration kLongestDelay = 3s;

// The names of the step and the writer become parts of file names.
bool names_a_step(const EventOrigin& origin) {
  const auto is_plain = [](const std::string& name) {
    return !name.empty() &&
           name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
  };
  return origin.step && is_plain(origin.step->step) && is_plain(origin.writer);
}

// Returns nothing if no message is waiting. If the peer has gone, it also closes the socket.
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
  snapshots_.request(uptime());              // The plugin copies it from RunDir.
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
    if (progress.step->state == State::kRunning) progress.step->mark_open();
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
    } else if (other.step->state == State::kRunning) {
      other_jobs.insert(other.step->id().job);
      // A thousand are enough to say that the node was shared.
      if (other.step->other_jobs.size() < 1000) other.step->other_jobs.insert(plugin.step->job);
    }
  }
  progress.step = std::make_shared<WatchedStep>(config_, helpers_, plugin,
                                                job ? job : std::make_shared<WatchedJob>());
  WatchedStep& step = *progress.step;
  step.slurmstepd = slurmstepd;
  step.other_jobs = std::move(other_jobs);
  if (plugin.step->step == kBatchStep) step.job->batch_step = &step;
  tracker_.follow(progress.step, started);
  open_log_windows(progress.step);
  ports_.start();
  idle_at_.reset();
  return progress;
}

void StepWatcher::open_log_windows(const StepPointer& step) {
  step->log_start = kernel_log_end_.now(Deadline::after(50ms));
  const auto keep = [step](const Result<FilePosition>& end) {
    if (!end) return step->note(format("The GPFS log could not be read: {}.", end.error().message));
    step->log_start.gpfs = *end;
  };
  gpfs_log_end_.request(uptime() - GpfsLogEnd::kSharingWindow, step->awaited(keep));
}

// The plugin connects again when a message does not get through, so a step may be known already.
void StepWatcher::identify_connections() {
  for (auto peer = unidentified_.begin(); peer != unidentified_.end();) {
    const auto message = receive(*peer);
    if (message && message->is<message::RecordGrew>()) {
      upkeep_.note_change(message->origin.step->job, true);
    } else if (message && message->is<message::NodeReported>()) {
      upkeep_.note_report();
    } else if (message && message->is<message::StacksWanted>()) {
      tracker_.answer(*message->as<message::StacksWanted>(), std::move(peer->socket));
    } else if (message) {
      const bool is_start = message->is<message::StepStarted>();
      Progress& progress =
          watch(message->origin, peer->pid, is_start ? message->uptime : Duration());
      read_messages(progress);
      progress.step->connection = std::move(*peer);
      progress.check_life_at.reset();
      take_message(*message, progress);
    }
    peer = peer->socket ? std::next(peer) : unidentified_.erase(peer);
  }
}

void StepWatcher::read_messages(Progress& progress) {
  Connection& connection = progress.step->connection;
  if (!connection.socket) return;
  while (const auto message = receive(connection)) take_message(*message, progress);
  if (!connection.socket && progress.step->state == State::kRunning)
    progress.check_life_at = uptime() + kTimeToDie;
}

void StepWatcher::take_message(const Event& message, Progress& progress) {
  WatchedStep& step = *progress.step;
  if (message.restart) step.set_restart_count(*message.restart);
  const Duration sent = std::min(message.uptime, uptime());
  if (message.is<message::StepStarted>()) {
    request_snapshot(progress, SnapshotTime::kStart, sent - SnapshotTaker::kSharingWindow, false);
    uplinks_.take_baseline(progress.step);
  } else if (const auto task = message.as<message::TaskFailed>()) {
    if (task->waits_for_notices) progress.asked_at = uptime();
    if (task->waits_for_notices && step.id().step == kBatchStep)
      progress.last_line.emplace(snapshots_);
    if (step.id().step != kBatchStep) step.job->warn_batch_step();
    write_port_events(step, step.port_events.take_held());
    record_queue_pairs_once(progress.step, tracker_.processes_of(step));
  } else if (const auto ended = message.as<message::StepEnded>()) {
    step.output = *ended;
    end(progress, sent, ended->failed);
  } else if (const auto crashed = message.as<message::Crashed>()) {
    progress.crashed = true;
    step.job->take_note_of(message);
    trace_slurmstepd(progress.step, crashed->tid);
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
  if (progress.step->state != State::kRunning) return;
  progress.step->state = State::kEnded;
  progress.ended_at = uptime();
  progress.step->failed = failed;
  if (uptime() - when > kLongestDelay) progress.step->end_seen_late = true;
  progress.step->job->troubled |= failed;  // The plugin has written what shows it.
  if (failed) progress.step->job->warn_batch_step();
  request_snapshot(progress, SnapshotTime::kEnd, when, failed);
}

void StepWatcher::request_snapshot(Progress& progress, SnapshotTime at, Duration since,
                                   bool has_failed) {
  progress.pending_snapshots.push_back({at, since});
  snapshots_.request(since, has_failed ? std::max(progress.step->facts().node_count, 1) : 0);
}

void StepWatcher::write_ready_snapshots(Progress& progress) {
  auto& pending = progress.pending_snapshots;
  while (!pending.empty()) {
    const Snapshot* snapshot = snapshots_.snapshot_since(pending.front().since);
    if (!snapshot) return;
    WatchedStep& step = *progress.step;
    // More follows the last snapshot of a job in trouble or across switches, and a reader must know
    // if that is still to come, or lost.
    progress.promised_record_end = pending.front().at == SnapshotTime::kEnd &&
                                   (step.job->troubled || needs_uplinks_read(step));
    step.write(event::Fabric{*snapshot, pending.front().at, step.end_seen_late,
                             progress.promised_record_end, step.other_jobs.size(),
                             step.log_start.kernel_sequence});
    pending.erase(pending.begin());
  }
}

// Sends the notices that the plugin waits for. A task's exit waits only for the first stack, and
// the batch step's end for all of them.
void StepWatcher::answer(Progress& progress) {
  if (progress.last_line) {
    auto line = progress.last_line->find(progress.step, snapshots_);
    if (!line) return;
    progress.last_line.reset();
    progress.closing_notice = std::move(*line);
  }
  if (!progress.asked_at || !tracker_.has_seen_all_before(*progress.asked_at)) return;
  WatchedStep& step = *progress.step;
  const bool is_batch = step.id().step == kBatchStep;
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
    if (step.state < State::kCollecting) write_port_events(step, step.port_events.add(event));
    if (event.stops_traffic()) step.job->warn_batch_step();
  }
}

// A GPU's Xid error names a pid. To tell whose error it is, a step needs the pids of the other jobs
// on the node, even of those that end before it does.
void StepWatcher::exchange_pids_with_other_jobs(WatchedStep& ended) {
  const auto add_pids = [this](WatchedStep& step, WatchedStep& to) {
    constexpr std::size_t kMostNeighbours = 16384;
    if (to.neighbours.size() >= kMostNeighbours) return;
    to.neighbours.merge(tracker_.processes_of(step));
    for (const auto& [pid, task] : step.facts().tasks) to.neighbours.insert(pid);
  };
  for (auto& [id, other] : steps_) {
    if (other.step->state >= State::kCollecting || other.step->job == ended.job) continue;
    add_pids(ended, *other.step);
    add_pids(*other.step, ended);
  }
}

// A step with unkillable processes may never end, so it is archived and logged at once.
void StepWatcher::report_stuck_step(Progress& progress) {
  const WatchedStep& step = *progress.step;
  if (!step.found_stuck_processes || std::exchange(progress.is_known_to_be_stuck, true)) return;
  upkeep_.note_change(step.id().job, true);
  if (!std::exchange(step.job->logged, true)) log_incident(config_, step.id().job, helpers_);
}

void StepWatcher::collect_evidence(const StepPointer& step) {
  step->state = State::kCollecting;
  tracker_.add_running_commands(*step);
  const auto processes = tracker_.processes_of(*step);
  const LogCursor kernel_log_end = kernel_log_end_.now(Deadline::after(50ms));
  if (kernel_log_end.kernel_sequence != step->log_start.kernel_sequence)
    exchange_pids_with_other_jobs(*step);
  tracker_.forget(step);
  write_port_events(*step, step->port_events.take_held());
  uplinks_.record(step);
  record_step_end(step, processes, kernel_log_end, gpfs_log_end_);
}

void StepWatcher::finish_steps() {
  for (auto entry = steps_.begin(); entry != steps_.end();) {
    const Progress& progress = entry->second;
    WatchedStep& step = *progress.step;
    if (step.state != State::kCollecting || step.has_unfinished_work() ||
        !progress.pending_snapshots.empty() || step.connection.socket) {
      ++entry;
      continue;
    }
    if (progress.promised_record_end) step.write(event::RecordEnd());
    step.finish();
    const std::uint32_t id = step.id().job;
    const auto job = step.job;
    entry = steps_.erase(entry);
    const auto is_of_job = [&](const auto& other) { return other.second.step->job == job; };
    if (job->troubled && !std::exchange(job->logged, true)) log_incident(config_, id, helpers_);
    if (job->troubled || !any_of(steps_, is_of_job)) upkeep_.note_change(id, job->troubled);
    upkeep_.note_finished_step();
    if (steps_.empty()) idle_at_ = uptime() + kLinger;
  }
}

void StepWatcher::advance() {
  identify_connections();
  for (auto& [id, progress] : steps_) {
    read_messages(progress);
    check_life(progress);
  }
  tracker_.advance();
  snapshots_.advance();
  uplinks_.advance();
  for (const auto& event : ports_.take_events()) record_port_event(event);
  helpers_.advance();
  for (auto& [id, progress] : steps_) {
    answer(progress);
    report_stuck_step(progress);
    if (progress.step->state == State::kEnded && tracker_.has_seen_all_before(progress.ended_at))
      collect_evidence(progress.step);
    // This comes last, because the step's commands may have shown that the job is in trouble.
    write_ready_snapshots(progress);
  }
  finish_steps();
  if (idle_at_ && uptime() >= *idle_at_) {
    idle_at_.reset();
    tracker_.go_idle();
    ports_.stop();
  }
}

void StepWatcher::add_waits(Waiting& waiting) const {
  for (const auto& peer : unidentified_) waiting.on(peer.socket.get());
  for (const auto& [id, progress] : steps_) {
    waiting.on(progress.step->connection.socket.get());
    waiting.until(progress.check_life_at);
    if (progress.last_line) waiting.until(progress.last_line->wake_at());
  }
  waiting.until(snapshots_.wake_at());
  waiting.until(uplinks_.wake_at());
  waiting.on(ports_.fd());
  waiting.until(idle_at_);
  tracker_.add_waits(waiting);
}

}  // namespace stepmortem
