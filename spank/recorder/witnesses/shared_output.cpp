#include "spank/recorder/witnesses/shared_output.h"

#include <filesystem>

#include "common/base/hostlist.h"
#include "common/config/slurm_command.h"
#include "common/events/spool.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

constexpr Duration kTimeToAnswer = 3s;
// The controller forgets a job after MinJobAge, which is five minutes unless a site has lowered it.
constexpr Duration kSurelyRemembered = 1min;
constexpr char kSeparator = '\x1f';  // A path may hold a bar.

// In the controller's seconds.
struct RunTime {
  std::optional<std::int64_t> start, end;
};

// A job that ended in the second in which ours began is mostly the one before it in a chain.
bool overlaps(const RunTime& other, const RunTime& own) {
  if (!other.start || !own.start || (own.end && other.start > own.end)) return false;
  return other.start >= own.start || !other.end || other.end > own.start;
}

struct OutputFile {
  std::string path;
  bool is_the_jobs_own = false;  // Its pattern has the job's or the task's id.
};

struct ListedJob {
  RunTime time;
  std::optional<long> het_job, array;
  OutputFile out, error;
};

// By the letter after the % sign. Z stands for the working directory.
using PatternValues = std::map<char, std::string_view>;

// Enough to tell whether two jobs get one file. Slurm's releases differ in what they fill in.
OutputFile fill_in_pattern(std::string_view pattern, const PatternValues& values) {
  OutputFile file;
  for (auto mark = pattern.find('%'); mark != pattern.npos; mark = pattern.find('%')) {
    const auto letter =
        std::min(pattern.find_first_not_of("0123456789", mark + 1), pattern.size() - 1);
    const auto value = values.find(pattern[letter]);
    file.is_the_jobs_own |= contains("jJ", pattern.substr(letter, 1)) ||
                            (pattern[letter] == 'a' && values.at('a') != "N/A");
    file.path.append(pattern.substr(0, mark))
        .append(value == values.end() ? pattern.substr(mark, letter - mark + 1) : value->second);
    pattern.remove_prefix(letter + 1);
  }
  file.path =
      (std::filesystem::path(values.at('Z')) / file.path.append(pattern)).lexically_normal();
  return file;
}

// Those that have begun.
Result<std::map<long, ListedJob>> list_batch_jobs(const Config& config, const std::string& choice) {
  std::string columns;
  for (const char* name :
       {"JobID", "State", "BatchFlag", "StartTime", "EndTime", "HetJobID", "ArrayJobID",
        "ArrayTaskID", "BatchHost", "Name", "WorkDir", "StdOut", "StdErr"})
    columns += format("{}{}:{}", columns.empty() ? "" : ",", name, kSeparator);
  const auto answer = run_slurm_command(
      config, "squeue",
      {"--noheader", "--local", "--all", "--states=all", choice, "--Format=" + columns},
      Deadline::after(kTimeToAnswer));
  if (!answer) return answer.error();
  std::map<long, ListedJob> jobs;
  for (auto line : split(*answer, '\n')) {
    const auto next = [&] { return trim(take_field(line, kSeparator)); };
    const auto number = [&] { return parse_integer<long>(next()); };
    const auto id = next();
    if (!parse_integer<long>(id) || next() == "PENDING" || next() == "0") continue;
    ListedJob job{{number(), number()}, number()};
    const PatternValues values = {{'j', id},     {'J', id},     {'A', next()}, {'a', next()},
                                  {'N', next()}, {'x', next()}, {'Z', next()}};
    if (values.at('a') != "N/A") job.array = parse_integer<long>(values.at('A'));
    job.out = fill_in_pattern(next(), values);
    const auto error = next();
    job.error = error.empty() ? job.out : fill_in_pattern(error, values);
    // One that was cancelled while it waited has a start, and no node.
    if (!values.at('N').empty() && values.at('N') != "n/a")
      jobs[*parse_integer<long>(id)] = std::move(job);
  }
  return jobs;
}

// Before Slurm 24.05, slurmdbd does not know a job's files. But the same command in the same folder
// gives the same ones.
std::set<long> find_forgotten_twins(const Config& config, const BatchOutput& output,
                                    const RunTime& own) {
  const auto answer =
      run_slurm_command(
          config, "sacct",
          {"--noheader", "--local", "--allocations", "--parsable2", format("--user={}", output.uid),
           "--starttime=" + format_time(std::chrono::seconds(own.start.value_or(0))),
           "--format=JobIDRaw,Start,End,NodeList,WorkDir,SubmitLine"},
          Deadline::after(kTimeToAnswer))
          .value_or("");
  std::map<std::string_view, std::set<long>> by_command;
  std::string_view own_command;
  for (auto line : split(answer, '\n')) {
    const auto job = parse_integer<long>(take_field(line, '|'));
    const RunTime time{parse_integer<std::int64_t>(take_field(line, '|')),
                       parse_integer<std::int64_t>(take_field(line, '|'))};
    if (!job || take_field(line, '|') == "None assigned") continue;
    if (job == output.job) own_command = line;
    if (job != output.job && overlaps(time, own)) by_command[line].insert(*job);
  }
  return by_command[own_command];
}

// Finer than the controller's seconds.
bool ended_here_before(const Config& config, long job, Duration time) {
  return any_of(read_job_events(config, static_cast<std::uint32_t>(job)).value_or({}).list,
                [&](const Event& event) {
                  return event.is<event::StepEnd>() && event.origin.step->step == "batch" &&
                         event.time < time;
                });
}

}  // namespace

bool has_number_in_name(std::string_view path, std::int64_t number) {
  std::string digits(base_name(path));
  std::replace_if(
      digits.begin(), digits.end(), [](char one) { return one < '0' || one > '9'; }, ' ');
  return any_of(words(digits),
                [&](auto word) { return parse_integer<std::int64_t>(word) == number; });
}

Result<std::string> find_jobs_sharing_output(const Config& config, const BatchOutput& output) {
  constexpr std::size_t kLongestList = 60;
  // The job alone is cheap to ask for, and mostly settles it.
  auto jobs = list_batch_jobs(config, format("--jobs={}", output.job));
  if (!jobs) return jobs.error();
  if (jobs->count(output.job) == 0) return std::string();
  const ListedJob own = jobs->at(output.job);
  const OutputFile& file = output.source == event::LogSource::kStderr ? own.error : own.out;
  if (file.is_the_jobs_own) return std::string();
  if (own.array) return format("{}_*", *own.array);
  jobs = list_batch_jobs(config, format("--user={}", output.uid));
  if (!jobs) return jobs.error();
  std::set<long> others;
  for (const auto& [id, other] : *jobs) {
    const bool is_own_part = id == output.job || (own.het_job > 0 && other.het_job == own.het_job);
    if (is_own_part || (other.out.path != file.path && other.error.path != file.path) ||
        !overlaps(other.time, own.time))
      continue;
    if (other.time.end != own.time.start || !ended_here_before(config, id, output.started))
      others.insert(id);
  }
  if (others.empty() && wall_time() - output.started >= kSurelyRemembered) {
    others = find_forgotten_twins(config, output, own.time);
    erase_if(others, [&](long id) { return jobs->count(id) > 0; });
  }
  return cut_list(compress_numbers(others), kLongestList);
}

void leave_out_what_may_be_anothers(event::Log& log, std::uint32_t job) {
  erase_if(log.findings, [&](const Finding& finding) {
    if (const auto named = integer_at(finding.fields, "job")) return named != job;
    // The others would leave the blame with the application, where an exit status puts it anyway.
    if (finding.severity != Severity::kInfo && finding.blame != Blame::kApplication &&
        finding.kind != kind::kErrorLine && finding.kind != kind::kRankDied)
      log.kinds_left_out.insert(finding.kind);
    return true;
  });
}

}  // namespace stepmortem
