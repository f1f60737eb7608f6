#include "common/logs/job_output.h"

#include <sys/stat.h>

#include <ctime>

#include "common/base/hostlist.h"
#include "common/base/secrets.h"
#include "common/findings/causal_rank.h"
#include "common/logs/error_lines.h"
#include "common/logs/input/log_scanner.h"
#include "common/logs/report.h"

namespace stepmortem {
namespace {

constexpr std::size_t kTailBytes = std::size_t{256} << 10;
constexpr std::size_t kMaxOutputFindings = 32;
constexpr std::size_t kMaxOfAKind = 8;

// slurmstepd prints the time of a cancel in this node's time zone, which a reader may not share.
void add_time_of_cancel(Finding& finding) {
  const auto text = text_at(finding.fields, "at");
  std::tm local{};
  local.tm_isdst = -1;
  if (!text.empty() && strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &local))
    finding.fields["at_us"] = Duration(std::chrono::seconds(std::mktime(&local))).count();
}

// How many tasks srun reported as failed, by the number of the line.
using TaskExits = std::map<std::uint64_t, std::size_t>;

void note_task_exits(const LogEvent& event, TaskExits& exits) {
  if (const auto ranks = field(event.fields, "ranks"); !ranks.empty())
    exits[event.line] += expand_numbers(ranks).size();
}

void place_in_output(Finding& finding, std::uint64_t line, std::uint64_t lines,
                     const TaskExits& exits) {
  std::size_t exits_after = 0;
  for (auto exit = exits.upper_bound(line); exit != exits.end(); ++exit)
    exits_after += exit->second;
  finding.fields["lines_after"] = lines - std::min(line, lines);
  finding.fields["exits_after"] = exits_after;
}

// A job whose ranks each print another message must not lose Slurm's notice to them.
void keep_some_of_each_kind(LogReading& reading) {
  std::map<std::string, std::size_t> counts;
  std::vector<Finding> kept;
  for (auto& finding : reading.findings) {
    if (++counts[finding.kind] <= kMaxOfAKind && kept.size() < kMaxOutputFindings)
      kept.push_back(std::move(finding));
  }
  if (kept.size() < reading.findings.size())
    reading.notices.push_back(count_of(reading.findings.size() - kept.size(), "finding") +
                              " of the output left out");
  reading.findings = std::move(kept);
}

}  // namespace

std::vector<Finding> find_errors(const Catalogue& catalogue, std::string_view text,
                                 bool step_failed) {
  Tally tally(catalogue);
  TaskExits exits;
  const auto take = [&](LogEvent&& event) {
    note_task_exits(event, exits);
    // Secrets are masked only after matching, so that masking cannot hide a fault from the rules.
    for (auto& [name, value] : event.fields) value = mask_secrets(value);
    event.evidence = mask_secrets(event.evidence);
    for (auto& frame : event.call_trace) frame = mask_secrets(frame);
    tally.add(std::move(event));
  };
  LogScanner scanner(catalogue, Writer::kProgram, take);
  auto error_line = step_failed ? find_last_error_line(text, catalogue) : std::nullopt;
  const std::size_t error_end = error_line ? error_line->end : 0;
  scanner.feed(text.substr(0, error_end));
  const std::uint64_t error_number = scanner.lines_taken();
  scanner.feed(text.substr(error_end));
  scanner.finish();

  const auto groups = tally.take_groups();
  auto findings = to_findings_in_order(groups);
  for (std::size_t index = 0; index < groups.size(); ++index) {
    place_in_output(findings[index], groups[index].last_line, scanner.lines_taken(), exits);
    add_time_of_cancel(findings[index]);
    // No more of a user's text is kept than the verdict can use. MPI_Abort gives no reason.
    const bool says_why = causal_rank_of(findings[index]) <= CausalRank::kOwnError &&
                          findings[index].kind != kind::kMpiAbort;
    if (says_why && groups[index].last_line + 1 >= error_number) error_line.reset();
  }
  // Among findings that explain as much, the latest come first, in case not all are kept.
  sort_by(findings, [](const Finding& one) { return integer_at(one.fields, "lines_after"); });
  std::stable_sort(findings.begin(), findings.end(), explains_more);
  if (error_line) {
    findings.emplace_back(kind::kErrorLine, error_line->text, "Read the job's own output.");
    place_in_output(findings.back(), error_number, scanner.lines_taken(), exits);
  }
  return findings;
}

OutputRules load_output_rules(const Config& config) {
  std::vector<std::string> notices;
  return {load_node_rules(config, notices), std::move(notices)};
}

Result<OutputReading> read_job_output(const OutputRules& rules, const JobOutput& output) {
  LogReading reading{{}, {}, rules.notices};
  const auto tail = read_log_tail(output.path, output.offset, kTailBytes);
  if (!tail) return tail.error();
  if (tail->is_cut) {
    reading.notices.push_back(
        format("only the last {} KiB of the output were read", kTailBytes >> 10));
  }
  reading.findings = find_errors(rules.catalogue, tail->text, output.step_failed);
  keep_some_of_each_kind(reading);
  struct stat status {};
  const bool is_private = stat(output.path.c_str(), &status) == 0 && status.st_uid == output.uid &&
                          (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  return OutputReading{std::move(reading), !is_private};
}

LogReading distrust(LogReading answer) {
  auto& findings = answer.findings;
  erase_if(findings, [](const Finding& finding) { return drains_on_kernel_line(finding.kind); });
  findings.resize(std::min(findings.size(), kMaxOutputFindings));
  return {std::move(findings), {}, std::move(answer.notices)};
}

}  // namespace stepmortem
