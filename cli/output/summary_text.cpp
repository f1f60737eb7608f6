#include "cli/output/summary_text.h"

#include <algorithm>
#include <array>

#include "cli/output/crash_text.h"
#include "cli/output/fabric_text.h"
#include "cli/output/page.h"
#include "cli/output/particulars_text.h"
#include "cli/output/stack_text.h"
#include "common/base/hostlist.h"

namespace stepmortem {
namespace {

constexpr std::size_t kShortCrashes = 2;
constexpr std::size_t kShortStacks = 3;
constexpr std::size_t kShortList = 6;
constexpr std::size_t kLongestName = 48;

bool has_several_runs(const Summary& summary) {
  return !summary.steps.empty() && summary.steps.back().restart > 0;
}

std::string run_prefix(const Summary& summary, int restart) {
  return has_several_runs(summary) ? format("run {}: ", restart + 1) : "";
}

void add_crashes(const Summary& summary, Page& page) {
  const std::size_t shown =
      page.full() ? summary.crashes.size() : std::min(summary.crashes.size(), kShortCrashes);
  for (std::size_t index = 0; index < shown; ++index) {
    page.add("");
    if (has_several_runs(summary))
      page.add(format("In run {}:", summary.crashes[index].restart + 1));
    add_crash(summary.crashes[index], page);
  }
  if (shown < summary.crashes.size()) {
    page.add(format("... {} (--full)", count_of(summary.crashes.size() - shown, "other stack")));
  }
}

void add_list(std::string_view title, const std::vector<std::string>& lines, std::string_view noun,
              Page& page) {
  if (!lines.empty()) page.add(title);
  page.add_some(lines, kShortList, noun);
}

// True if the job's output only repeats what the summary already shows, as when a launcher reports
// a dead rank or a program reports its own crash.
bool is_echo(const JobFinding& finding, const Summary& summary) {
  const bool repeats_cause =
      finding.kind == summary.verdict.kind && finding.meaning().scope == Scope::kSlurm;
  const bool repeats_crash = !summary.crashes.empty() &&
                             (finding.kind == kind::kSegfault || finding.kind == kind::kAssert);
  return finding.is_from_output() &&
         (repeats_cause || repeats_crash ||
          has(std::array{kind::kRankDied, kind::kErrorLine, kind::kMpiAbort}, finding.kind));
}

// A script ends when its command fails or Slurm ends the job, and the verdict has told of that.
bool only_the_script_followed(const Summary& summary) {
  return all_of(summary.verdict.consequences, [&](const Citation& one) {
    const JobFinding* finding = one.index ? &summary.findings[*one.index] : nullptr;
    return finding && finding->is_in_batch_step() &&
           (finding->kind == kind::kTaskFailed || finding->kind == kind::kTaskKilled);
  });
}

void add_findings(const Summary& summary, Page& page) {
  const Verdict& verdict = summary.verdict;
  // Findings of two runs can read alike, and the page prints no line twice.
  const auto consequences = sentences_of(verdict.consequences);
  std::set<std::string> cited(consequences.begin(), consequences.end());
  std::vector<std::string> evidence;
  for (const Citation& one : verdict.evidence) {
    if (cited.insert(one.sentence).second && !one.is_restated) evidence.push_back(one.sentence);
  }
  std::vector<std::string> others;
  for (const auto& finding : summary.findings) {
    if (cited.count(finding.summary()) == 0 && (page.full() || !is_echo(finding, summary)))
      others.push_back(run_prefix(summary, finding.restart) + finding.summary());
  }
  add_list("Evidence:", evidence, "findings", page);
  if (page.full() || !only_the_script_followed(summary)) {
    add_list(summary.nodes.size() > 1
                 ? format("Then (clocks may differ by {}):", format_duration(summary.clock_skew))
                 : "Then:",
             consequences, "findings", page);
  }
  add_list("Also seen:", others, "findings", page);
}

// Returns "KEY=VALUE" for each key.
template <typename Map>
std::vector<std::string> assignments(const std::optional<Map>& map) {
  const Json object = to_json(map.value_or(Map()));
  std::vector<std::string> lines;
  for (const auto& item : object.items()) {
    const Json& value = item.value();
    lines.push_back(item.key() + "=" +
                    (value.is_string() ? value.get<std::string>() : to_line(value)));
  }
  return lines;
}

// A step whose tasks Slurm killed with the job has not failed, whatever their exit status.
std::string_view describe_state(const Summary& summary, const Step& step) {
  const auto* end = first_of(summary.findings, [&](const JobFinding& one) {
    return one.kind == kind::kJobEnded && one.restart == step.restart;
  });
  const auto is_own_failure = [&](const Citation& one) {
    const JobFinding* finding = one.index ? &summary.findings[*one.index] : nullptr;
    return finding && !finding->log && finding->meaning().role == Role::kFailure &&
           finding->restart == step.restart && finding->steps.count(step.name) > 0;
  };
  if (step.state != StepState::kFailed || !end || step.last_seen + summary.clock_skew < end->time ||
      any_of(summary.verdict.evidence, is_own_failure))
    return name_of(step.state);
  return end->ended_as == SlurmState::kCancelled ? "cancelled" : "ended";
}

void describe_step(const Summary& summary, const Step& step, bool full,
                   std::vector<std::string>& lines) {
  std::size_t tasks = 0;
  for (const auto& node_step : step.node_steps) tasks += node_step.tasks.size();
  const NodeStep& sample = step.node_steps.front();
  const event::StepStart& start = *sample.start;
  const std::string& program = start.program;
  lines.push_back(
      format("{}{:<6} {:<9} {}{} on {}{}", run_prefix(summary, step.restart), step.name,
             describe_state(summary, step), format_time(step.started),
             has_known_end(step) && step.state != StepState::kRunning
                 ? " for " + format_duration(step.last_seen - step.started)
                 : "",
             nodes_of(step),
             program.empty() ? "" : format(", {} of {}", count_of(tasks, "task"), program)));
  if (!full || !sample.start) return;
  lines.push_back(format("       on {}: Slurm {}, Linux {} {}", sample.node, start.slurm,
                         start.kernel, join(assignments(sample.launch->limits), " ")));
  for (const auto& line : assignments(start.environment)) lines.push_back("       " + line);
}

void add_steps(const Summary& summary, Page& page) {
  // The script, or one finished step on one node, is the job itself, of which all has been said.
  const auto of_srun = std::count_if(summary.steps.begin(), summary.steps.end(), is_sruns);
  const bool is_simple = summary.nodes.size() == 1 && summary.state != StepState::kRunning;
  if (!page.full() && of_srun <= (is_simple ? 1 : 0) && !has_several_runs(summary)) return;
  auto order = pointers_to(summary.steps);
  if (!page.full() && order.size() > kShortList + 1)
    sort_by(
        order, [](auto* step) { return step->state; }, std::greater<>());
  std::vector<std::string> lines;
  for (const Step* step : order) describe_step(summary, *step, page.full(), lines);
  add_list("Steps:", lines, "steps", page);
}

// The verdict's sentence says where sleep was, and its frames would add nothing.
void add_telling_stacks(const Summary& summary, Page& page) {
  if (page.full()) return add_stacks(summary.stacks, kShortStacks, page);
  if (summary.verdict.stack_summary.empty()) return;
  JobStacks stacks = summary.stacks;
  const auto is_telling = [](const JobStack& stack) { return stack.process != "sleep"; };
  const auto rest = std::stable_partition(stacks.own.begin(), stacks.own.end(), is_telling);
  stacks.others.insert(stacks.others.end(), rest, stacks.own.end());
  stacks.own.erase(rest, stacks.own.end());
  if (!stacks.own.empty()) add_stacks(stacks, kShortStacks, page);
}

// A job on one node seldom needs the fabric, so it is worth lines only if the node saw something.
void add_fabric(const Summary& summary, Page& page) {
  const auto is_of_the_node = [](const JobFinding& one) {
    const Role role = one.meaning().role;
    return role == Role::kCause || role == Role::kSymptom;
  };
  if (!page.full() && summary.nodes.size() == 1 && is_fabric_uneventful(summary.steps) &&
      !any_of(summary.findings, is_of_the_node))
    return;
  auto fabric = describe_fabric(summary.steps);
  if (!summary.clean_nodes.empty())
    fabric.insert(fabric.begin(),
                  compress_hostlist(summary.clean_nodes) + ": no trouble of any kind");
  add_list("Fabric:", fabric, "lines", page);
}

}  // namespace

std::string describe_state(const Summary& summary) {
  if (!summary.slurm_state_name.empty()) return summary.slurm_state_name;
  if (summary.state < StepState::kFailed) return std::string(name_of(summary.state));
  return summary.verdict.blame == Blame::kNone ? "ended"
                                               : std::string(name_of(SlurmState::kFailed));
}

std::string describe_job(const Summary& summary) {
  // The user's name comes from the job's environment and can be forged, so the uid is always shown
  // too.
  const auto user =
      summary.uid
          ? format("{}uid {}", summary.user.empty() ? "" : summary.user + ", ", *summary.uid)
          : "unknown user";
  return format(
      "Job {}{}{} ({}){}: {}", summary.job,
      summary.alias.empty() || !summary.components.empty() ? "" : " = " + summary.alias,
      summary.name.empty() ? "" : format(" \"{}\"", cut_at_word(summary.name, kLongestName)), user,
      summary.nodes.empty() ? "" : " on " + count_of(summary.nodes.size(), "node"),
      describe_state(summary));
}

std::string describe_blame(const Verdict& verdict) {
  return format("Blame: {}{}", name_of(verdict.blame),
                verdict.is_from_output && verdict.blame != Blame::kUnknown
                    ? " (by the job's own output)"
                    : "");
}

std::vector<std::string> describe_output(const Summary& summary) {
  constexpr std::size_t kLinesOfSecondFile = 2;
  std::vector<std::string> lines;
  std::set<std::string> shown{""};
  bool has_quoted = false;
  for (const auto& [path, last] : summary.output_ends) {
    shown.insert(path);
    lines.push_back(format("Output:  {}{}", path.empty() ? "the job's file" : path,
                           last.empty() ? "" : ", which ends:"));
    const std::size_t count = has_quoted ? std::min(last.size(), kLinesOfSecondFile) : last.size();
    for (std::size_t index = last.size() - count; index < last.size(); ++index)
      lines.push_back("  | " + last[index]);
    has_quoted |= count > 0;
  }
  for (const auto* path : {&summary.stderr_path, &summary.stdout_path}) {
    if (summary.verdict.blame != Blame::kNone && shown.insert(*path).second)
      lines.push_back("Output:  " + *path);
  }
  return lines;
}

std::vector<std::string> describe_gaps(const Summary& summary) {
  std::vector<std::string> lines = summary.notes;
  if (!summary.silent_nodes.empty())
    lines.insert(lines.begin(),
                 format("Nothing arrived from {}.", compress_hostlist(summary.silent_nodes)));
  return lines;
}

std::string summary_to_text(const Summary& summary, bool full, bool colour) {
  Page page(full, colour);
  const Verdict& verdict = summary.verdict;
  const bool has_cause = verdict.blame != Blame::kNone;
  page.add(describe_job(summary), Page::kStrong);
  page.add("");
  page.add(describe_blame(verdict), has_cause ? Page::kAlarm : Page::kStrong);
  const bool explains =
      verdict.blame != Blame::kUnknown && (has_cause || !verdict.stack_summary.empty());
  page.add(format("{} {}.", explains ? "Cause:" : "Seen: ", verdict.summary));
  for (const auto& sentence : verdict.stack_summary) page.add(format("       {}.", sentence));
  for (const auto& line : describe_other_parties(summary)) page.add("       " + line);
  const bool stacks_first = stacks_come_before_crashes(verdict);
  if (!stacks_first) add_crashes(summary, page);
  add_telling_stacks(summary, page);
  if (stacks_first) add_crashes(summary, page);
  page.add("");
  add_findings(summary, page);
  for (const auto& line : describe_output(summary)) page.add(line);
  add_list("Components:", describe_components(summary), "components", page);
  add_fabric(summary, page);
  add_steps(summary, page);
  for (const auto& line : describe_particulars(summary, full)) page.add(line);

  add_list("Notes:", describe_gaps(summary), "notes", page);
  if (!verdict.next.empty()) {
    page.add("");
    page.add("Next: " + verdict.next, Page::kStrong);
  }
  return page.text();
}

}  // namespace stepmortem
