#include <algorithm>
#include <cmath>
#include <cstring>
#include <ctime>

#include "cli/findings/job_findings.h"
#include "cli/findings/use.h"
#include "common/base/hostlist.h"
#include "common/base/ranges.h"
#include "common/base/text.h"
#include "common/findings/kinds.h"

namespace stepmortem {
namespace {

class Merger {
 public:
  // The steps that ran side by side on a node each tell of the same thing.
  void add(JobFinding finding, const NodeStep& part) {
    const std::string& node = part.node;
    finding.use = judge_use(finding, part);
    // What the step's window shows says nothing of the time after it.
    if (part.end) finding.last_known = std::min(finding.last_known, part.last_seen);
    const auto [entry, is_new] =
        merged_.try_emplace({finding.restart, finding.kind, finding.summary()});
    auto& [all, counts] = entry->second;
    counts[node] = std::max(counts[node], finding.count);
    const auto rank = [](const JobFinding& one) {
      return std::pair(flag_at(one.fields, "during_step") == false, one.time);
    };
    // It is over only once it is over everywhere.
    const bool is_over = finding.over_at && (is_new || all.over_at);
    const auto over_at = is_over ? std::max(finding.over_at, all.over_at) : std::nullopt;
    const auto last_known =
        is_new ? finding.last_known : std::max(finding.last_known, all.last_known);
    const Use use = is_new ? finding.use : std::max(finding.use, all.use);
    auto steps = std::move(all.steps);
    steps.insert(part.step);
    if (is_new || rank(finding) < rank(all)) {
      all = std::move(finding);
      all.first_node = node;
    }
    all.over_at = over_at;
    all.last_known = last_known;
    all.use = use;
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
      finding.fault = FaultType::kNone;  // The sentence no longer starts with it.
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

JobFinding sometime_in(const NodeStep& part, Finding finding) {
  JobFinding placed(std::move(finding), {}, *part.restart, part.started);
  placed.is_timed = false;
  return placed;
}

// GPFS's "2026-03-02_14:02:10.123+0100".
std::optional<Duration> parse_gpfs_time(const std::string& stamp) {
  std::tm time{};
  const char* rest = strptime(stamp.c_str(), "%Y-%m-%d_%H:%M:%S", &time);
  if (!rest || !strptime(rest + std::strcspn(rest, "+-"), "%z", &time)) return std::nullopt;
  const long zone = time.tm_gmtoff;
  return std::chrono::seconds(timegm(&time) - zone);
}

// The kernel stamps its lines with the time since boot.
std::optional<Duration> wall_time_of(const Json& fields, const char* key,
                                     const Fact<event::Log>& log, const NodeStep& part) {
  const auto stamp = text_at(fields, key);
  const auto seconds = parse_quantity(stamp);
  const bool is_uptime = seconds && seconds->unit.empty() && seconds->value <= 1e9;
  const Duration time =
      is_uptime ? log.time - log.uptime + Duration(static_cast<Duration::rep>(seconds->value * 1e6))
                : parse_gpfs_time(stamp).value_or(Duration());
  return time >= part.started && time <= log.time ? std::optional(time) : std::nullopt;
}

// The kernel's line about a crash or an OOM kill is part of the finding about that process, and
// slurmstepd's about a cancel is part of the one about the job's end.
bool is_told_elsewhere(const Finding& finding, event::LogSource source, const NodeStep& part) {
  if (finding.kind == kind::kJobEnded || finding.kind == kind::kNodeFailure) return true;
  if (source != event::LogSource::kNode) return false;
  if (finding.kind == kind::kSegfault)
    return finding.blame != Blame::kSlurm || part.state == StepState::kCrashed;
  return finding.kind == kind::kOom && finding.blame == Blame::kApplication;
}

void add_logged(const Finding& found, const Fact<event::Log>& log, event::LogSource source,
                const NodeStep& part, Merger& merger) {
  using Source = event::LogSource;
  if (is_told_elsewhere(found, source, part)) return;
  JobFinding finding = sometime_in(part, found);
  finding.detail = without_full_stop(finding.detail);
  finding.log = source;
  finding.follows_cancel = any_of(log->findings, [&](const Finding& notice) {
    return notice.kind == kind::kJobEnded &&
           integer_at(notice.fields, "lines_after") > integer_at(found.fields, "lines_after");
  });
  const auto time_at = [&](const char* key) {
    return source == Source::kNode ? wall_time_of(finding.fields, key, log, part) : std::nullopt;
  };
  if (const auto first = time_at("first")) {
    finding.time = *first;
    finding.is_timed = true;
  }
  // It was read long after the step, and nothing shows that it is the step's.
  if (part.end_seen_late && !finding.is_from_output() && source != Source::kPanic &&
      (!finding.is_timed || finding.time > part.last_seen)) {
    return;
  }
  if (integer_at(finding.fields, "recovered") >= static_cast<std::int64_t>(finding.count))
    finding.over_at = time_at("last").value_or(part.started);
  if (finding.meaning().lasts != kUntilOver && !finding.fields.contains("ongoing"))
    finding.last_known = time_at("last").value_or(finding.last_known);
  merger.add(std::move(finding), part);
}

void add_logs(const NodeStep& part, Merger& merger) {
  for (const auto& log : part.logs) {
    for (const auto& found : log->findings) add_logged(found, log, log->source, part, merger);
  }
}

void add_running_step(const NodeStep& part, Merger& merger) {
  if (!part.so_far || part.end) return;
  for (const auto& found : part.so_far->probed) merger.add(sometime_in(part, found), part);
  const Fact<event::Log> clocks{nullptr, part.so_far.time, part.so_far.uptime, 0,
                                part.so_far.correction};
  for (const auto& found : part.so_far->logged)
    add_logged(found, clocks, event::LogSource::kNode, part, merger);
}

void add_port_events(const NodeStep& part, Merger& merger) {
  std::map<std::string, JobFinding> losses;
  using event::Change;
  for (const auto& event : part.port_events) {
    const std::string& object = event->object;
    const Change change = event->change;
    const Duration at = event.time_told();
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
      losses[object] = JobFinding(std::move(loss), {}, *part.restart, at);
    }
  }
  for (auto& [object, loss] : losses) merger.add(std::move(loss), part);
}

void add_queue_pairs(const NodeStep& part, Merger& merger) {
  if (part.end_seen_late) return;
  for (const auto& in_error : part.queue_pairs) {
    std::set<std::string> devices;
    for (const auto& pair : in_error->listed) devices.insert(pair.device);
    Finding finding(
        kind::kQueuePairError,
        format("queue pairs of {} were in error", join({devices.begin(), devices.end()}, ", ")),
        "A queue pair stops at its first failed request; look for that in the job's output.");
    finding.count = std::max<std::uint64_t>(in_error->count, 1);
    finding.fields["queue_pairs"] = to_json(in_error->listed);
    merger.add(sometime_in(part, std::move(finding)), part);
  }
}

void add_snapshots(const NodeStep& part, Merger& merger) {
  if (!part.fabric) return;
  for (const auto& found : part.fabric->findings) {
    JobFinding finding = sometime_in(part, found);
    if (finding.kind == kind::kPortErrors && part.other_jobs > 0) {
      finding.detail += ", while other jobs shared the node";
      finding.fields["shared_node"] = true;
    }
    merger.add(std::move(finding), part);
  }
}

// In bytes. Nothing if no step's was recorded.
std::optional<double> find_lowest_memlock(const std::vector<Step>& steps, int restart) {
  std::optional<double> lowest;
  for (const auto& step : steps) {
    for (const auto& part : step.parts) {
      const auto& limits = part.launch->limits;
      if (step.restart != restart || !limits || limits->count("memlock") == 0) continue;
      const auto* bytes = std::get_if<std::int64_t>(&limits->at("memlock"));
      lowest = std::min(lowest.value_or(HUGE_VAL), bytes ? static_cast<double>(*bytes) : HUGE_VAL);
    }
  }
  return lowest;
}

// The node is to blame only for the limit that it gave. A script or a container may lower that.
void check_memlock(JobFinding& finding, const std::vector<Step>& steps) {
  if (finding.kind != kind::kMemlock || !finding.is_from_output()) return;
  const auto given = find_lowest_memlock(steps, finding.restart);
  const auto limit = text_at(finding.fields, "limit");
  const auto printed = parse_quantity(limit);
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
  for (const auto& step : steps) {
    for (const auto& part : step.parts) {
      for (const auto add :
           {add_snapshots, add_port_events, add_logs, add_running_step, add_queue_pairs})
        add(part, merger);
    }
  }
  auto findings = merger.take();
  for (auto& finding : findings) check_memlock(finding, steps);
  return findings;
}

}  // namespace stepmortem
