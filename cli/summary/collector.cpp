#include "cli/summary/collector.h"

#include <algorithm>
#include <unordered_map>

#include "cli/summary/json_view.h"
#include "common/base/text.h"
#include "common/events/event.h"
#include "common/events/event_types.h"
#include "common/fabric/snapshot_reader.h"

namespace stepmortem {
namespace {

// With those that differ from node to node in events that are otherwise equal.
constexpr std::string_view kEnvelope[] = {"format", "type",    "node",      "boot",      "writer",
                                          "seq",    "time_us", "uptime_us", "job",       "step",
                                          "stepd",  "restart", "session",   "node_index"};

constexpr std::pair<std::string_view, Fact NodeStep::*> kSingleEvents[] = {
    {event::kStepStart, &NodeStep::start},
    {event::kStepLaunch, &NodeStep::launch},
    {event::kStepEnd, &NodeStep::end},
    {event::kCrash, &NodeStep::crash},
    {event::kCrashStack, &NodeStep::crash_stack},
    {event::kCrashThreads, &NodeStep::crash_threads},
    {event::kNodeClean, &NodeStep::clean}};

void take_task(const JsonView& event, bool is_exit, Duration time, NodeStep& part) {
  const auto rank = int_at(event, "rank");
  if (!rank) return;
  Task& task = part.tasks[*rank];
  task.pid = int_at(event, "pid");
  if (!is_exit) return;
  task.wait_status = int_at(event, "status");
  task.ended = time;
  task.oom_kills = int_at(event, "oom_kills").value_or(0);
}

void take_task_crash(const JsonView& event, Duration time, NodeStep& part) {
  const auto number = [&](const char* key) { return int_at(event, key).value_or(0); };
  part.task_crashes[{clock_at(event, "at_us").value_or(time), number("pid")}] = {
      number("pid"),
      number("tid"),
      number("task"),
      number("signal"),
      int_at(event, "code") == 0,
      int_at(event, "rank"),
      text_at(event, "process"),
      text_at(event, "stack"),
      text_at(event, "problem")};
}

Snapshot snapshot_in(const JsonView& event) {
  return read_snapshot(member(event, "fabric"));
}

}  // namespace

class Collector::State {
 public:
  State() {
    constexpr std::size_t kDeepestNesting = 32;
    if (parser_.allocate(1 << 16, kDeepestNesting) != simdjson::SUCCESS) throw std::bad_alloc();
  }

  void add(std::string_view line, const std::string& source) {
    if (trim(line).empty()) return;
    // Whatever ssh tools or editors put before the object is not ours.
    line.remove_prefix(std::min(line.find('{'), line.size()));
    const JsonView event = parse(line);
    const auto version = integer_at(event, "format");
    if (version > event::kFormat) {
      ++skipped_[source].newer;
    } else if (!version || !integer_at(event, "seq") || view_at(event, "type").empty() ||
               view_at(event, "node").empty()) {
      ++skipped_[source].damaged;
    } else if (const auto job = integer_at(event, "job").value_or(0);
               job > 0 && job <= UINT32_MAX) {
      result.jobs.insert(job);
      take(event, line);
    }
  }

  void finish() {
    for (const auto& [source, skipped] : skipped_) describe_skipped(skipped, source, result.notes);
    result.parts.reserve(parts_.size());
    while (!parts_.empty()) {
      OpenPart& open = parts_.begin()->second;
      if (!open.snapshot_lines.empty()) compare(open, {});
      result.parts.push_back(std::move(open.part));
      parts_.erase(parts_.begin());
    }
  }

  CollectedJob result;

 private:
  struct OpenPart {
    NodeStep part;
    // Until both ends of the step are here. Text takes a fraction of the memory of what it
    // describes.
    std::map<SnapshotTime, std::string> snapshot_lines;
  };

  JsonView parse(std::string_view line) {
    padded_.assign(line).append(simdjson::SIMDJSON_PADDING, ' ');
    simdjson::dom::element root;
    if (parser_.parse(padded_.data(), line.size(), false).get(root) != simdjson::SUCCESS) return {};
    return {root};
  }

  std::shared_ptr<const Body> body_of(const JsonView& event, bool without_pid) {
    std::string text = "{";
    const auto object = event.value->get_object().value_unsafe();
    for (const auto field : object) {
      const bool is_plain =
          field.key.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") == std::string_view::npos;
      if (!is_plain || (without_pid && field.key == "pid") ||
          std::count(std::begin(kEnvelope), std::end(kEnvelope), field.key) > 0) {
        continue;
      }
      text.append(text.size() > 1 ? ",\"" : "\"")
          .append(field.key)
          .append("\":")
          .append(simdjson::minify(field.value));
    }
    text += '}';
    if (const auto known = bodies_.find(text); known != bodies_.end()) return known->second;
    auto body = std::make_shared<const Body>(std::move(text));
    return bodies_[body->text()] = body;
  }

  void take(const JsonView& event, std::string_view line) {
    const auto type = view_at(event, "type");
    const auto node = view_at(event, "node");
    const auto stepd = view_at(event, type == event::kNodeClean ? "writer" : "stepd");
    OpenPart& open = parts_[std::string(node).append(1, ' ').append(stepd)];
    NodeStep& part = open.part;
    part.node = node;
    part.stepd = stepd;
    part.step = view_at(event, "step");
    if (const auto restart = int_at(event, "restart")) part.restart = restart;
    const Duration time = clock_at(event, "time_us").value_or(Duration());
    if (part.started == Duration() || time < part.started) part.started = time;
    if (type == event::kFabric) return take_snapshot(event, line, open);
    if (type == event::kTaskCrash) return take_task_crash(event, time, part);
    // What the recorder or the health check adds later does not lengthen the step.
    if (type == event::kStepVanished || starts_with(view_at(event, "writer"), "plugin")) {
      part.last_seen = std::max(part.last_seen, time);
    }
    if (type == event::kTaskStart || type == event::kTaskExit)
      return take_task(event, type == event::kTaskExit, time, part);
    if (type == event::kStepStart) part.pid = int_at(event, "pid");
    take_fact(event, type,
              {body_of(event, type == event::kStepStart), time,
               clock_at(event, "uptime_us").value_or(Duration())},
              part);
  }

  static void take_fact(const JsonView& event, std::string_view type, Fact fact, NodeStep& part) {
    if (type == event::kNodeClean) part.last_seen = clock_at(event, "last_us").value_or(fact.time);
    for (const auto& [its_type, place] : kSingleEvents) {
      if (type != its_type) continue;
      part.*place = std::move(fact);
      return;
    }
    if (type == event::kStepVanished) {
      if (!flag_at(part.vanished.json(), "seen")) part.vanished = std::move(fact);
    } else if (type == event::kTaskStack) {
      part.stacks[text_at(event, "id")] = std::move(fact);
    } else if (type == event::kRecordCut && contains(view_at(event, "writer"), "plugin")) {
      part.events_lost = true;
    } else {
      const Duration time = fact.time;
      part.others[{std::string(type), time, *integer_at(event, "seq")}] = std::move(fact);
    }
  }

  void take_snapshot(const JsonView& event, std::string_view line, OpenPart& open) {
    open.part.other_jobs = std::max(open.part.other_jobs, int_at(event, "other_jobs").value_or(0));
    if (open.part.fabric) return;
    auto& lines = open.snapshot_lines;
    const SnapshotTime at = snapshot_time_named(view_at(event, "at"));
    const SnapshotTime other_end =
        at == SnapshotTime::kEnd ? SnapshotTime::kStart : SnapshotTime::kEnd;
    if (at != SnapshotTime::kBefore && lines.count(other_end) > 0) {
      StepSnapshots snapshots;
      snapshots[at] = snapshot_in(event);
      return compare(open, std::move(snapshots));
    }
    lines[at] = line;
    if (lines.count(SnapshotTime::kStart) > 0) lines.erase(SnapshotTime::kBefore);
  }

  void compare(OpenPart& open, StepSnapshots snapshots) {
    if (!snapshots.empty()) open.snapshot_lines.erase(SnapshotTime::kBefore);
    for (const auto& [at, line] : std::exchange(open.snapshot_lines, {}))
      snapshots[at] = snapshot_in(parse(line));
    open.part.fabric = compare_snapshots(std::move(snapshots));
  }

  simdjson::dom::parser parser_;
  std::string padded_;
  std::map<std::string, OpenPart> parts_;  // By node and slurmstepd.
  std::unordered_map<std::string_view, std::shared_ptr<const Body>> bodies_;
  std::map<std::string, SkippedLines> skipped_;
};

Collector::Collector() : state_(std::make_unique<State>()) {}

Collector::~Collector() = default;

void Collector::add(std::string_view line, const std::string& source) {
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
