#include <algorithm>
#include <cmath>
#include <cstring>
#include <ctime>

#include "cli/findings/job_findings.h"
#include "cli/findings/use.h"
#include "common/base/hostlist.h"
#include "common/base/ranges.h"
#include "common/base/text.h"
#include "common/fabric/faults.h"
#include "common/findings/kinds.h"

namespace stepmortem {
namespace {

// Makes one finding of those that say the same on several nodes or steps. A stored finding does not
// tell which of its fields matter and which, like a pid, differ by chance. Its rule made that
// choice when it worded the finding, so the sentence is compared here, and never taken apart.
class Merger {
 public:
  // Steps that ran side by side on a node all report the same fault, so a node's count is the
  // highest of theirs and not the sum.
  void add(JobFinding finding, const NodeStep& node_step) {
    const std::string& node = node_step.node;
    finding.use = judge_use(finding, node_step);
    // A step's record says nothing about the time after the step ended.
    if (node_step.end) finding.last_known = std::min(finding.last_known, node_step.last_seen);
    const auto [entry, is_new] =
        merged_.try_emplace({finding.restart, finding.kind, finding.summary()});
    auto& [all, counts] = entry->second;
    counts[node] = std::max(counts[node], finding.count);
    const auto rank = [](const JobFinding& one) {
      return std::pair(one.facts.was_there_before_step, one.time);
    };
    // The fault is over only if it has ended on every node.
    const bool is_over = finding.over_at && (is_new || all.over_at);
    const auto over_at = is_over ? std::max(finding.over_at, all.over_at) : std::nullopt;
    const auto last_known =
        is_new ? finding.last_known : std::max(finding.last_known, all.last_known);
    const Use use = is_new ? finding.use : std::max(finding.use, all.use);
    const bool has_timed_out = finding.facts.has_timed_out || all.facts.has_timed_out;
    auto steps = std::move(all.steps);
    steps.insert(node_step.step);
    if (is_new || rank(finding) < rank(all)) {
      all = std::move(finding);
      all.first_node = node;
    }
    all.over_at = over_at;
    all.last_known = last_known;
    all.use = use;
    all.facts.has_timed_out = has_timed_out;
    all.steps = std::move(steps);
  }

  std::vector<JobFinding> take() {
    std::vector<JobFinding> findings;
    for (auto& [key, entry] : merged_) {
      JobFinding& finding = findings.emplace_back(std::move(entry.first));
      finding.count = 0;
      for (const auto& [node, count] : entry.second) {
        finding.nodes.insert(finding.nodes.end(), node);
        finding.count += count;
      }
      finding.quote = finding.summary();
      finding.detail =
          (finding.is_from_output() ? "in the job's output: "
                                    : format("on {}, ", compress_hostlist(finding.nodes))) +
          finding.summary();
      finding.fault = FaultType::kNone;  // `detail` now includes the fault.
    }
    sort_by(findings, [](const JobFinding& one) { return one.nodes.size(); });
    sort_by(
        findings, [](const JobFinding& one) { return one.severity; }, std::greater<>());
    return findings;
  }

 private:
  using Counts = std::map<std::string, std::uint64_t>;
  std::map<std::tuple<int, std::string, std::string>, std::pair<JobFinding, Counts>> merged_;
};

JobFinding sometime_in(const NodeStep& node_step, Finding finding) {
  JobFinding placed(std::move(finding), {}, *node_step.restart, node_step.started);
  placed.is_timed = false;
  return placed;
}

// GPFS writes a time as "2026-03-02_14:02:10.123+0100".
std::optional<Duration> parse_gpfs_time(const std::string& stamp) {
  std::tm time{};
  const char* rest = strptime(stamp.c_str(), "%Y-%m-%d_%H:%M:%S", &time);
  if (!rest || !strptime(rest + std::strcspn(rest, "+-"), "%z", &time)) return std::nullopt;
  const long zone = time.tm_gmtoff;
  return std::chrono::seconds(timegm(&time) - zone);
}

// The kernel stamps its lines with the time since boot.
std::optional<Duration> wall_time_of(const std::string& stamp, const Recorded<event::Log>& log,
                                     const NodeStep& node_step) {
  const auto seconds = parse_quantity(stamp);
  const bool is_uptime = seconds && seconds->unit.empty() && seconds->value <= 1e9;
  const Duration time =
      is_uptime ? log.time - log.uptime + Duration(static_cast<Duration::rep>(seconds->value * 1e6))
                : parse_gpfs_time(stamp).value_or(Duration());
  return time >= node_step.started && time <= log.time ? std::optional(time) : std::nullopt;
}

// Some messages get no finding of their own. The kernel's line about a crash or an OOM kill belongs
// to the finding about that process. Slurm's notice of a cancel or a lost node belongs to the
// finding about the job's end.
bool is_part_of_another(const Finding& finding, event::LogSource source,
                        const NodeStep& node_step) {
  if (finding.kind == kind::kJobEnded || finding.kind == kind::kNodeFailure) return true;
  if (source != event::LogSource::kNode) return false;
  if (finding.kind == kind::kSegfault)
    return finding.blame != Blame::kSlurm || node_step.state == StepState::kCrashed;
  return finding.kind == kind::kOom && finding.blame == Blame::kApplication;
}

void add_logged(const Finding& found, const Recorded<event::Log>& log, event::LogSource source,
                const NodeStep& node_step, Merger& merger) {
  using Source = event::LogSource;
  if (is_part_of_another(found, source, node_step)) return;
  JobFinding finding = sometime_in(node_step, found);
  const FindingFacts& facts = finding.facts;
  // The full stop is dropped, because the sentence will be quoted inside another.
  if (ends_with(finding.detail, ".") && !ends_with(finding.detail, "..."))
    finding.detail.pop_back();
  finding.log = source;
  finding.output_file = log->path;
  finding.follows_cancel = any_of(log->findings, [&](const Finding& notice) {
    return notice.kind == kind::kJobEnded &&
           read_facts(notice.fields).lines_after > facts.lines_after;
  });
  const auto time_at = [&](const std::string& stamp) {
    return source == Source::kNode ? wall_time_of(stamp, log, node_step) : std::nullopt;
  };
  if (const auto first = time_at(facts.first_stamp)) {
    finding.time = *first;
    finding.is_timed = true;
  }
  // If the log was read long after the step, a line counts only if its time falls within the step.
  if (node_step.end_seen_late && !finding.is_from_output() && source != Source::kPanic &&
      (!finding.is_timed || finding.time > node_step.last_seen)) {
    return;
  }
  if (facts.recoveries >= static_cast<std::int64_t>(finding.count))
    finding.over_at = time_at(facts.last_stamp).value_or(node_step.started);
  if (finding.meaning().lasts != kUntilOver && !facts.is_ongoing)
    finding.last_known = time_at(facts.last_stamp).value_or(finding.last_known);
  merger.add(std::move(finding), node_step);
}

// A program often gives its reason in plain words, as the last thing that it prints.
void add_last_line(const Recorded<event::Log>& log, const NodeStep& node_step, Merger& merger) {
  JobFinding finding = sometime_in(node_step, {kind::kErrorLine, log->last_lines.back(), ""});
  finding.log = log->source;
  finding.output_file = log->path;
  finding.is_last_line = true;
  merger.add(std::move(finding), node_step);
}

void add_logs(const NodeStep& node_step, Merger& merger) {
  for (const auto& log : node_step.logs) {
    for (const auto& found : log->findings) add_logged(found, log, log->source, node_step, merger);
    if (!log->last_lines.empty()) add_last_line(log, node_step, merger);
  }
}

void add_running_step(const NodeStep& node_step, Merger& merger) {
  if (!node_step.so_far || node_step.end) return;
  for (const auto& found : node_step.so_far->probed)
    merger.add(sometime_in(node_step, found), node_step);
  const Recorded<event::Log> clocks{nullptr, node_step.so_far.time, node_step.so_far.uptime, 0,
                                    node_step.so_far.correction};
  for (const auto& found : node_step.so_far->logged)
    add_logged(found, clocks, event::LogSource::kNode, node_step, merger);
}

void add_port_events(const NodeStep& node_step, Merger& merger) {
  std::map<std::string, JobFinding> losses;
  using event::Change;
  for (const auto& event : node_step.port_events) {
    const std::string& object = event->object;
    const Change change = event->change;
    const Duration at = event.happened_at();
    if (const auto earlier = losses.find(object); earlier != losses.end()) {
      if (change == Change::kActive || change == Change::kCarrierBack) earlier->second.over_at = at;
      if (!event->stops_traffic()) continue;
      earlier->second.over_at.reset();
      ++earlier->second.count;
    } else if (event->stops_traffic()) {
      const bool is_carrier = change == Change::kCarrierLost;
      Finding loss(change == Change::kFatal ? kind::kHcaFatal : kind::kLinkDown,
                   format("{} {}", object,
                          is_carrier                ? "lost its carrier"
                          : change == Change::kDown ? "went down"
                                                    : "failed"),
                   "Check the cable, and the switch port's log for that moment.");
      loss.severity = is_carrier ? Severity::kWarn : Severity::kFail;
      loss.fields["object"] = object;
      loss.fields["during_step"] = true;
      losses[object] = JobFinding(std::move(loss), {}, *node_step.restart, at);
    }
  }
  for (auto& [object, loss] : losses) merger.add(std::move(loss), node_step);
}

void add_queue_pairs(const NodeStep& node_step, Merger& merger) {
  if (node_step.end_seen_late) return;
  for (const auto& in_error : node_step.queue_pairs) {
    std::set<std::string> devices;
    for (const auto& pair : in_error->listed) devices.insert(pair.device);
    Finding finding(
        kind::kQueuePairError,
        format("queue pairs of {} were in error", join({devices.begin(), devices.end()}, ", ")),
        "A queue pair stops at its first failed request; look for that in the job's output.");
    finding.count = std::max<std::uint64_t>(in_error->count, 1);
    finding.fields["queue_pairs"] = to_json(in_error->listed);
    merger.add(sometime_in(node_step, std::move(finding)), node_step);
  }
}

bool lasts_as_long_as_job(const Step& step) {
  return step.name == kBatchStep || step.name == kExternStep;
}

// Returns the nodes whose ports counted time-outs under a step that completed all the same.
std::set<std::string> find_survived_timeouts(const std::vector<Step>& steps) {
  std::set<std::string> nodes;
  const auto timed_out = [](const Finding& one) { return read_facts(one.fields).has_timed_out; };
  for (const auto& step : steps) {
    if (step.state != StepState::kCompleted || lasts_as_long_as_job(step)) continue;
    for (const auto& node_step : step.node_steps) {
      if (node_step.fabric && any_of(node_step.fabric->findings, timed_out))
        nodes.insert(node_step.node);
    }
  }
  return nodes;
}

void add_snapshots(const NodeStep& node_step, bool survived_timeouts, Merger& merger) {
  if (!node_step.fabric) return;
  for (const auto& found : node_step.fabric->findings) {
    JobFinding finding = sometime_in(node_step, found);
    if (survived_timeouts) finding.facts.has_timed_out = false;
    if (finding.kind == kind::kPortErrors && node_step.other_jobs > 0) {
      finding.detail += ", while other jobs shared the node";
      finding.fields["shared_node"] = true;
    }
    merger.add(std::move(finding), node_step);
  }
}

// Only the job's size and environment show whether a port that was dead all along mattered.
void add_dead_ports(const NodeStep& node_step, Merger& merger) {
  if (!node_step.fabric || node_step.fabric->latest.time < node_step.started - kRetryTime) return;
  for (const auto& use : node_step.fabric->port_use) {
    const Need need = judge_dead_port(use, node_step);
    if (need == Need::kNone) continue;
    const Port* port = find_port(node_step.fabric->latest, port_name(use.device, use.number));
    auto finding = port ? judge_link(*port, std::nullopt) : std::nullopt;
    if (!finding) continue;
    finding->detail += "; it was so before the step began";
    finding->fields["during_step"] = false;
    if (need == Need::kOnlyPort) finding->fields["only_port"] = true;
    merger.add(sometime_in(node_step, std::move(*finding)), node_step);
  }
}

// Returns the limit in bytes, or nothing if it was recorded for no step.
std::optional<double> find_lowest_memlock(const std::vector<Step>& steps, int restart) {
  std::optional<double> lowest;
  for (const auto& step : steps) {
    for (const auto& node_step : step.node_steps) {
      const auto& limits = node_step.launch->limits;
      if (step.restart != restart || !limits || limits->count("memlock") == 0) continue;
      const auto* bytes = std::get_if<std::int64_t>(&limits->at("memlock"));
      lowest = std::min(lowest.value_or(HUGE_VAL), bytes ? static_cast<double>(*bytes) : HUGE_VAL);
    }
  }
  return lowest;
}

// The node is to blame only for the limit with which it started the tasks. A script or a container
// may have lowered that limit afterwards.
void check_memlock(JobFinding& finding, const std::vector<Step>& steps) {
  if (finding.kind != kind::kMemlock || !finding.is_from_output()) return;
  const auto given = find_lowest_memlock(steps, finding.restart);
  const auto printed = parse_quantity(finding.facts.memlock_limit);
  const bool was_lowered =
      given && printed && printed->value * (printed->unit == "kbytes" ? 1024 : 1) + 1024 <= *given;
  if (!was_lowered && given != HUGE_VAL) return;
  const auto doubt = format(", but Slurm started its tasks with {}",
                            std::isinf(*given) ? "no limit" : format("{:.0f} KiB", *given / 1024));
  finding.detail += doubt;
  finding.quote += doubt;
  finding.blame = Blame::kUnknown;
  finding.next =
      "Look for a ulimit -l in the job's script and container, and at how much it registers.";
}

}  // namespace

std::vector<JobFinding> judge_surroundings(const std::vector<Step>& steps) {
  Merger merger;
  const auto survived = find_survived_timeouts(steps);
  for (const auto& step : steps) {
    // The counters around the batch script include those of its steps.
    const bool may_have_survived =
        step.state == StepState::kCompleted || lasts_as_long_as_job(step);
    for (const auto& node_step : step.node_steps) {
      add_snapshots(node_step, may_have_survived && survived.count(node_step.node) > 0, merger);
      for (const auto add :
           {add_dead_ports, add_port_events, add_logs, add_running_step, add_queue_pairs})
        add(node_step, merger);
    }
  }
  auto findings = merger.take();
  for (auto& finding : findings) check_memlock(finding, steps);
  return findings;
}

}  // namespace stepmortem
