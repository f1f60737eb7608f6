#include "common/logs/job_output.h"

#include <sys/stat.h>

#include <ctime>

#include "common/base/hostlist.h"
#include "common/base/secrets.h"
#include "common/findings/causal_rank.h"
#include "common/logs/error_lines.h"
#include "common/logs/input/blanks.h"
#include "common/logs/input/log_scanner.h"
#include "common/logs/report.h"

namespace stepmortem {
namespace {

constexpr std::size_t kTailBytes = std::size_t{256} << 10;
constexpr std::size_t kMaxOutputFindings = 32;
constexpr std::size_t kMaxOfAKind = 8;
constexpr std::size_t kLastLines = 5, kLastErrors = 3;
constexpr std::size_t kLongestLine = 2048;
// In a file that is appended to, only an error within this many lines of the end is surely new.
constexpr std::int64_t kLinesSurelyNew = 3;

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

bool is_frame_line(std::string_view line) {
  const auto text = trim(line);
  return (starts_with(text, "File \"") && contains(text, "\", line ")) ||
         text == "Traceback (most recent call last):" ||
         (starts_with(text, "at ") && ends_with(text, ")"));
}

// Returns the last few, and the first clear error, from which those may have followed.
std::vector<ErrorLine> choose_last_errors(std::vector<ErrorLine> lines, std::uint64_t after) {
  erase_if(lines, [&](const ErrorLine& one) {
    return one.alarm == Alarm::kFaint || one.last_number <= after;
  });
  sort_by(lines, [](const ErrorLine& one) { return one.last_number; });
  const auto last = lines.end() - static_cast<std::ptrdiff_t>(std::min(lines.size(), kLastErrors));
  const auto is_clear = [](const ErrorLine& one) { return one.alarm >= Alarm::kError; };
  std::vector<ErrorLine> chosen(last, lines.end());
  if (const auto first = std::find_if(lines.begin(), last, is_clear); first != last)
    chosen.insert(chosen.begin(), *first);
  return chosen;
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
  ErrorLines error_lines;
  scanner.quote_into(error_lines);
  scanner.feed(text);
  scanner.finish();

  const auto groups = tally.take_groups();
  auto findings = to_findings_in_order(groups);
  // No more of a user's text is kept than the verdict can use. It has no use for the lines before
  // an error that explains itself.
  std::uint64_t explained_until = 0;
  for (std::size_t index = 0; index < groups.size(); ++index) {
    Finding& finding = findings[index];
    place_in_output(finding, groups[index].last_line, scanner.lines_taken(), exits);
    add_time_of_cancel(finding);
    const bool gives_no_reason = finding.kind == kind::kMpiAbort || finding.kind == kind::kSegfault;
    if (causal_rank_of(finding) <= CausalRank::kOwnError && !gives_no_reason &&
        !finding.fields.contains("missing"))
      explained_until = std::max(explained_until, groups[index].last_line + 1);
  }
  // Among findings that explain as much, the latest come first, in case not all are kept.
  sort_by(findings, [](const Finding& one) { return integer_at(one.fields, "lines_after"); });
  std::stable_sort(findings.begin(), findings.end(), explains_more);
  if (!step_failed) return findings;
  for (const auto& line : choose_last_errors(error_lines.take(), explained_until)) {
    findings.push_back(to_finding(line));
    place_in_output(findings.back(), line.last_number, scanner.lines_taken(), exits);
  }
  return findings;
}

std::vector<std::string> find_last_lines(std::string_view text) {
  ControlFilter filter;
  // A secret is found by the words before it, so only whole lines are taken.
  const auto lines = split(filter.clean(text), '\n');
  std::vector<std::string> last;
  for (auto line = lines.rbegin(); line != lines.rend() && last.size() < kLastLines; ++line) {
    const std::string squeezed = squeeze_blanks(line->substr(0, kLongestLine));
    const auto message = split_prefix(squeezed).text;
    // The verdict gives an exception's place, and what came before the traceback says more.
    const bool is_source =
        starts_with(*line, " ") && line + 1 != lines.rend() && is_frame_line(line[1]);
    if (!is_closing_line(message) && has_words(message) && !is_frame_line(message) && !is_source)
      last.push_back(as_quote(squeezed));
  }
  std::reverse(last.begin(), last.end());
  return last;
}

OutputRules load_output_rules(const Config& config) {
  std::vector<std::string> notices;
  return {load_node_rules(config, notices), std::move(notices)};
}

Result<OutputReading> read_job_output(const OutputRules& rules, const JobOutput& output) {
  LogReading reading{{}, {}, rules.notices};
  const auto tail = read_log_tail(output.path, output.offset, kTailBytes);
  if (!tail) return tail.error();
  struct stat status {};
  if (stat(output.path.c_str(), &status) != 0) return errno_error("read", output.path);
  if (std::chrono::seconds(status.st_mtime + 1) < output.written_since) return OutputReading();
  if (tail->is_cut) {
    reading.notices.push_back(
        format("only the last {} KiB of the output were read", kTailBytes >> 10));
  }
  reading.findings = find_errors(rules.catalogue, tail->text, output.step_failed);
  erase_if(reading.findings, [&](const Finding& one) {
    return output.is_appended_to && integer_at(one.fields, "lines_after") > kLinesSurelyNew;
  });
  keep_some_of_each_kind(reading);
  const bool is_private =
      status.st_uid == output.uid && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  return OutputReading{std::move(reading), !is_private, find_last_lines(tail->text)};
}

OutputReading distrust(OutputReading answer) {
  auto& findings = answer.reading.findings;
  erase_if(findings, [](const Finding& finding) { return drains_on_kernel_line(finding.kind); });
  findings.resize(std::min(findings.size(), kMaxOutputFindings));
  answer.reading = {std::move(findings), {}, std::move(answer.reading.notices)};
  answer.last_lines.resize(std::min(answer.last_lines.size(), kLastLines));
  for (auto& line : answer.last_lines) line.resize(std::min(line.size(), kLongestLine));
  return answer;
}

}  // namespace stepmortem
