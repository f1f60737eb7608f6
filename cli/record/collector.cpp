#include "cli/record/collector.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "cli/record/boot_clock.h"
#include "cli/record/fast_reader.h"
#include "cli/record/sequence_numbers.h"
#include "common/base/hostlist.h"
#include "common/events/event.h"

namespace stepmortem {
namespace {

// Returns the keys whose values differ from node to node. Without them, most nodes' events are
// equal and can share one body.
template <typename Body>
const std::unordered_set<std::string_view>& keys_of_one_node() {
  static const auto keys = [] {
    json_keys::Names names;
    event::Envelope().keys(names);
    if (std::is_same_v<Body, event::StepStart>) event::Slurmstepd().keys(names);
    names.all.erase("type");
    return std::unordered_set(names.all.begin(), names.all.end());
  }();
  return keys;
}

// This reads only as much of a snapshot as is needed to place it in time.
struct SnapshotClock {
  std::optional<Duration> uptime;

  template <typename Key>
  void keys(Key& key) {
    key("uptime_us", uptime);
  }
};

// This reads only the id of a TaskStack, because its frames are parsed only when they are needed.
struct StackId {
  std::string id;

  template <typename Key>
  void keys(Key& key) {
    key("id", id);
  }
};

// A recorder that was waiting for a hung adapter begins the next snapshot well within this time.
constexpr std::chrono::seconds kLatestSnapshot{30};

struct Line {
  template <typename Body>
  bool is() const {
    return envelope.type == Body::kType;
  }

  template <typename Body>
  Body read() const {
    Body body{};
    json_keys::Reading<const FastMembers> reading{members};
    body.keys(reading);
    return body;
  }

  std::string_view text;
  FastMembers members;
  event::Envelope envelope;
};

void take_task_exit(const Line& line, NodeStep& node_step) {
  const auto exit = line.read<event::TaskExit>();
  if (exit.rank)
    node_step.tasks[*exit.rank] = {exit.pid, exit.wait_status, line.envelope.time,
                                   line.envelope.uptime, exit.oom_kills};
}

void take_task_crash(const Line& line, NodeStep& node_step) {
  auto crash = line.read<event::TaskCrash>();
  const std::pair key(crash.at.value_or(line.envelope.time), crash.pid);
  const Duration unwinding =
      std::clamp(line.envelope.time - key.first, Duration(), line.envelope.uptime);
  node_step.task_crashes[key] = {std::move(crash), line.envelope.uptime - unwinding};
}

}  // namespace

class Collector::State {
 public:
  void add(std::string_view text, const LineSource& source) {
    if (trim(text).empty()) return;
    const Line line = parse(without_prefix(text));
    if (line.envelope.is_newer()) {
      ++skipped_[source.name].newer;
    } else if (!line.envelope.is_whole()) {
      ++skipped_[source.name].damaged;
    } else if (line.envelope.job != 0) {
      if (line.envelope.stepd.empty() &&
          (line.is<event::JobState>() || line.is<event::ArchiveRead>() ||
           line.is<event::JobCut>())) {
        archive_was_cut_ |= source.writer_is_done && line.is<event::JobCut>();
        return result.add(parse_event(text).value_or({}));
      }
      result.jobs.insert(line.envelope.job);
      OpenStep& open = node_step_of(line);
      open.writers_are_done |= source.writer_is_done;
      open.plugins_file_is_archived |=
          source.writer_is_done && starts_with(line.envelope.writer, "plugin");
      take(line, open);
    }
  }

  void finish() {
    for (const auto& [source, skipped] : skipped_) describe_skipped(skipped, source, result.notes);
    result.node_steps.reserve(node_steps_.size());
    std::vector<ClockReadings> clocks;
    auto in_order = pointers_to(node_steps_);
    sort_by(in_order, [](const auto* entry) { return std::string_view(entry->first); });
    for (auto* entry : in_order) {
      OpenStep& open = entry->second;
      if (!open.snapshot_lines.empty()) compare(open, {});
      check_for_damage(open);
      make_up_for_cut(open);
      check_snapshot_times(open);
      result.node_steps.push_back(std::move(open.node_step));
      clocks.push_back(std::move(open.clocks));
    }
    node_steps_.clear();
    if (const auto nodes = undo_clock_changes(result.node_steps, clocks); !nodes.empty()) {
      result.notes.push_back(
          format("The wall clock of {} was set meanwhile, so times are counted from its boot.",
                 compress_hostlist(nodes)));
    }
  }

  CollectedJob result;

 private:
  struct OpenStep {
    NodeStep node_step;
    // A snapshot is kept as text until those from both ends of the step have arrived, because text
    // takes a fraction of the memory of a parsed snapshot.
    std::map<SnapshotTime, std::string> snapshot_lines;
    // The recorder began its snapshots at these uptimes. A value is zero if the event gave none.
    std::optional<Duration> start_snapshot;
    std::optional<Duration> end_snapshot;
    bool writers_are_done = false;
    bool plugins_file_is_archived = false;
    bool plugins_file_is_damaged = false;
    bool awaits_record_end = false;
    bool has_record_end = false;
    std::map<std::string, SequenceNumbers, std::less<>> numbers;  // The key is the writer.
    ClockReadings clocks;
  };

  // Whoever reads a node's spool already reports its damaged files. This finds lines that were lost
  // on the way from there, and losses that only the other writer's file reveals.
  void check_for_damage(OpenStep& open) {
    NodeStep& node_step = open.node_step;
    for (const auto& [writer, numbers] : open.numbers) {
      node_step.is_damaged |= numbers.has_gap();
      open.plugins_file_is_damaged |= numbers.has_gap() && starts_with(writer, "plugin");
    }
    // A missing record.end is damage only if lines were skipped or the writers are done. Otherwise
    // the recorder may still be writing.
    node_step.lacks_record_end = (!skipped_.empty() || open.writers_are_done) &&
                                 open.awaits_record_end && !open.has_record_end;
    node_step.is_damaged |= node_step.lacks_record_end;
    node_step.awaits_recorder = node_step.end && !node_step.is_damaged &&
                                (open.end_snapshot ? open.awaits_record_end && !open.has_record_end
                                                   : node_step.launch->expects_recorder);
    if (open.numbers.empty() || node_step.events_lost) return;
    // The recorder takes its last snapshot when the step has ended, crashed or been seen to vanish.
    // So if that snapshot is here without any of those events, the plugin's end is lost.
    const bool seen_to_vanish = node_step.vanished->seen;
    const bool end_is_lost = open.end_snapshot && !node_step.end && !node_step.crash &&
                             !node_step.crash_threads && !seen_to_vanish;
    open.plugins_file_is_damaged |= end_is_lost || !node_step.start;
    node_step.is_damaged |= open.plugins_file_is_damaged;
    // A panic usually leaves the recorder's file cut short, so that damage casts no doubt on a
    // reboot.
    const bool surely_rebooted = node_step.vanished->rebooted && !open.plugins_file_is_damaged;
    if (node_step.is_damaged && !seen_to_vanish && !surely_rebooted) node_step.vanished = {};
  }

  // The nodes' spools may still have steps that retention removed from the archive. Each such step
  // lowers the count in the archive's mark. Only the plugin's file shows whether the archive has a
  // step, because the recorder's may have arrived after the removal.
  void make_up_for_cut(const OpenStep& open) {
    const auto cut = result.cuts.find("");
    if (!archive_was_cut_ || cut == result.cuts.end() || open.plugins_file_is_archived ||
        !open.node_step.end ||
        open.node_step.last_seen > cut->second.time + std::chrono::seconds(1))
      return;
    if (--cut->second.records == 0) result.cuts.erase(cut);
  }

  static void check_snapshot_times(OpenStep& open) {
    NodeStep& node_step = open.node_step;
    const auto is_long_after = [](std::optional<Duration> snapshot, Duration event) {
      return event != Duration() && snapshot > event + kLatestSnapshot;
    };
    node_step.end_seen_late |= is_long_after(
        open.end_snapshot, node_step.end ? node_step.end.uptime : node_step.crash.uptime);
    if (node_step.end_seen_late) node_step.fabric.reset();
    node_step.was_watched = open.end_snapshot && !node_step.end_seen_late &&
                            !is_long_after(open.start_snapshot, node_step.start.uptime);
  }

  // The result is valid only until the next call.
  Line parse(std::string_view text) {
    Line line{text, parser_.parse(text)};
    line.envelope = line.read<event::Envelope>();
    // The health check reports a panic after the reboot, so its uptime belongs to another boot.
    if (starts_with(line.envelope.writer, "health")) line.envelope.uptime = {};
    return line;
  }

  template <typename Body>
  Recorded<Body> fact_of(const Line& line) {
    std::string text;
    parser_.for_each_member_as_text([&](std::string_view key, std::string_view value) {
      // No event has a key that would need escaping, so such a key is left out.
      if (keys_of_one_node<Body>().count(key) > 0 || !is_alphanumeric(key, "_")) return;
      text.append(text.empty() ? "{\"" : ",\"").append(key).append("\":").append(value);
    });
    auto known = bodies_.find(text += '}');
    if (known == bodies_.end()) {
      const auto body = std::make_shared<SharedBody<Body>>(SharedBody<Body>{text});
      known = bodies_.emplace(body->text, body).first;
    }
    return {std::static_pointer_cast<const SharedBody<Body>>(known->second), line.envelope.time,
            line.envelope.uptime, *line.envelope.sequence};
  }

  template <typename Body>
  void take_if_its_type(const Line& line, Recorded<Body>& recorded) {
    if (line.is<Body>()) recorded = fact_of<Body>(line);
  }

  // The same event may come from the spool and from the archive, so a repeat replaces the first.
  template <typename Body>
  void take_if_its_type(const Line& line, RecordedList<Body>& facts) {
    if (!line.is<Body>()) return;
    const auto is_before = [](const auto& a, const auto& b) {
      return std::pair(a.time, a.sequence) < std::pair(b.time, b.sequence);
    };
    auto recorded = fact_of<Body>(line);
    const auto [same, later] = std::equal_range(facts.begin(), facts.end(), recorded, is_before);
    facts.insert(facts.erase(same, later), std::move(recorded));
  }

  OpenStep& node_step_of(const Line& line) {
    const auto stepd = line.is<event::NodeClean>() ? line.envelope.writer : line.envelope.stepd;
    OpenStep& open = node_steps_[format("{} {}", line.envelope.node, stepd)];
    if (open.node_step.node.empty()) {
      open.node_step.node = line.envelope.node;
      open.node_step.stepd = stepd;
    }
    return open;
  }

  static void take_envelope(const event::Envelope& envelope, OpenStep& open) {
    NodeStep& node_step = open.node_step;
    if (node_step.step != envelope.step) node_step.step = envelope.step;
    if (envelope.restart) node_step.restart = envelope.restart;
    if (node_step.started == Duration() || envelope.time < node_step.started)
      node_step.started = envelope.time;
    if (envelope.uptime != Duration() && !open.clocks.first) open.clocks.boot = envelope.boot;
    open.clocks.add(envelope.time, envelope.uptime);
    node_step.had_recorder |= starts_with(envelope.writer, "recorder");
    auto known = open.numbers.find(envelope.writer);
    if (known == open.numbers.end()) {
      if (!numbers_its_events(envelope.writer)) return;
      known = open.numbers.emplace(envelope.writer, SequenceNumbers()).first;
    }
    known->second.add(*envelope.sequence);
  }

  void take(const Line& line, OpenStep& open) {
    NodeStep& node_step = open.node_step;
    take_envelope(line.envelope, open);
    open.has_record_end |= line.is<event::RecordEnd>();
    if (line.is<event::Fabric>()) return take_snapshot(line, open);
    if (line.is<event::TaskCrash>()) return take_task_crash(line, node_step);
    // What the recorder or the health check adds later does not lengthen the step.
    if (line.is<event::StepVanished>() || starts_with(line.envelope.writer, "plugin")) {
      node_step.last_seen = std::max(node_step.last_seen, line.envelope.time);
      open.clocks.last_seen = std::max(open.clocks.last_seen, line.envelope.uptime);
    }
    if (line.is<event::TaskExit>()) return take_task_exit(line, node_step);
    if (line.is<event::RecordCut>()) return take_cut(line, open);
    if (line.is<event::TaskStart>()) {
      if (const auto task = line.read<event::TaskStart>(); task.rank)
        node_step.tasks[*task.rank].pid = task.pid;
    } else if (line.is<event::TaskStack>()) {
      node_step.stacks[line.read<StackId>().id] = fact_of<event::TaskStack>(line);
    } else if (!line.is<event::StepVanished>() ||
               // Only the recorder knows the time, so its event stays.
               !node_step.vanished->seen) {
      std::apply([&](auto&... facts) { (take_if_its_type(line, facts), ...); },
                 node_step.recorded_events());
    }
    if (line.is<event::StepStart>()) node_step.pid = line.read<event::Slurmstepd>().pid;
    if (line.is<event::NodeClean>())
      node_step.last_seen = line.read<event::NodeClean>().last_seen.value_or(line.envelope.time);
  }

  static void take_cut(const Line& line, OpenStep& open) {
    const auto cut = line.read<event::RecordCut>();
    const bool is_plugins = contains(line.envelope.writer, "plugin");
    if (cut.damaged) {
      open.node_step.is_damaged = true;
      open.node_step.has_rebooted |= cut.rebooted;
      open.plugins_file_is_damaged |= is_plugins;
    } else {
      (is_plugins ? open.node_step.events_lost : open.node_step.recorders_events_lost) = true;
    }
  }

  void take_snapshot(const Line& line, OpenStep& open) {
    const auto fabric = line.read<event::FabricOf<SnapshotClock>>();
    open.node_step.other_jobs = std::max(open.node_step.other_jobs, fabric.other_jobs);
    const SnapshotTime at = fabric.at;
    const Duration begun = fabric.snapshot.uptime.value_or(line.envelope.uptime);
    if (at == SnapshotTime::kStart) open.start_snapshot = begun;
    if (at == SnapshotTime::kEnd) {
      open.end_snapshot = std::max(open.end_snapshot.value_or(begun), begun);
      open.awaits_record_end |= fabric.awaits_record_end;
      open.node_step.end_seen_late |= fabric.is_late;
    }
    if (open.node_step.fabric) return;
    auto& lines = open.snapshot_lines;
    const SnapshotTime other_end =
        at == SnapshotTime::kEnd ? SnapshotTime::kStart : SnapshotTime::kEnd;
    if (at != SnapshotTime::kBefore && lines.count(other_end) > 0) {
      StepSnapshots snapshots;
      snapshots[at] = line.read<event::Fabric>().snapshot;
      return compare(open, std::move(snapshots));
    }
    lines[at] = line.text;
    if (lines.count(SnapshotTime::kStart) > 0) lines.erase(SnapshotTime::kBefore);
  }

  void compare(OpenStep& open, StepSnapshots snapshots) {
    if (!snapshots.empty()) open.snapshot_lines.erase(SnapshotTime::kBefore);
    for (const auto& [at, line] : std::exchange(open.snapshot_lines, {}))
      snapshots[at] = parse(line).read<event::Fabric>().snapshot;
    open.node_step.fabric = compare_snapshots(std::move(snapshots));
  }

  FastParser parser_;
  bool archive_was_cut_ = false;
  std::unordered_map<std::string, OpenStep> node_steps_;  // The key is the node and the slurmstepd.
  // The key is the body's text, which includes its type.
  std::unordered_map<std::string_view, std::shared_ptr<const void>> bodies_;
  std::map<std::string, SkippedLines> skipped_;
};

void CollectedJob::add(const Event& event) {
  if (!event.origin.step) return;
  jobs.insert(event.origin.step->job);
  if (event.is<event::JobState>()) slurm = event.as<event::JobState>();
  if (event.is<event::ArchiveRead>()) archive_read_at = event.time;
  if (const auto cut = event.as<event::JobCut>()) {
    const auto node = cut->is_of_archive() ? "" : event.origin.node;
    RemovalMark& latest = cuts[node];
    if (cut->records >= latest.records) latest = {*cut, node, event.time};
  }
}

Collector::Collector() : state_(std::make_unique<State>()) {}

Collector::~Collector() = default;

void Collector::add(std::string_view line, const LineSource& source) {
  state_->add(line, source);
}

void Collector::note(std::string text) {
  state_->result.notes.push_back(std::move(text));
}

CollectedJob Collector::finish() {
  state_->finish();
  return std::move(state_->result);
}

}  // namespace stepmortem
