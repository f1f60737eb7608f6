#include "recorder/evidence/shared_output.h"

#include <sys/stat.h>

#include "common/base/hostlist.h"
#include "common/config/slurm_command.h"
#include "common/events/output_pattern.h"
#include "common/events/spool.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

constexpr Duration kTimeToAnswer = 3s;
// The controller forgets a job after MinJobAge, which is five minutes unless a site has lowered it.
constexpr Duration kSurelyRemembered = 1min;
// Thousands of an array's tasks may fail at once by one mistake, and the controller must not send
// all of the user's jobs to each. The later ones go by their file's name.
constexpr long kMostTasksAsking = 64;
constexpr char kSeparator = '\x1f';  // A path may hold a bar.

// Both are whole seconds on the controller's clock.
struct RunTime {
  std::optional<std::int64_t> start, end;
};

// A job that ended in the second in which ours began is mostly the one before it in a chain.
bool overlaps(const RunTime& other, const RunTime& own) {
  if (!other.start || !own.start || (own.end && other.start > own.end)) return false;
  return other.start >= own.start || !other.end || other.end > own.start;
}

struct ListedJob {
  RunTime time;
  std::optional<long> het_job, array, task;
  OutputFile out, error;
};

// It lists only jobs that have begun.
Result<std::map<long, ListedJob>> list_batch_jobs(const Config& config,
                                                  std::vector<std::string> choice) {
  std::string columns;
  for (const char* name :
       {"JobID", "State", "BatchFlag", "StartTime", "EndTime", "HetJobID", "ArrayJobID",
        "ArrayTaskID", "BatchHost", "Name", "UserName", "WorkDir", "StdOut", "StdErr"})
    columns += format("{}{}:{}", columns.empty() ? "" : ",", name, kSeparator);
  choice.insert(choice.begin(),
                {"--noheader", "--local", "--all", "--states=all", "--Format=" + columns});
  const auto answer = run_slurm_command(config, "squeue", choice, Deadline::after(kTimeToAnswer));
  if (!answer) return answer.error();
  std::map<long, ListedJob> jobs;
  for (auto line : split(*answer, '\n')) {
    const auto next = [&] { return trim(take_field(line, kSeparator)); };
    const auto number = [&] { return parse_integer<long>(next()); };
    const auto id = next();
    if (!parse_integer<long>(id) || parse_slurm_state(next()) == SlurmState::kPending ||
        next() == "0")
      continue;
    ListedJob job{{number(), number()}, number()};
    const PatternValues values = {{'j', id},     {'J', id},     {'A', next()}, {'a', next()},
                                  {'N', next()}, {'x', next()}, {'u', next()}, {'Z', next()}};
    job.task = parse_integer<long>(values.at('a'));
    if (job.task) job.array = parse_integer<long>(values.at('A'));
    job.out = fill_in_pattern(next(), values);
    const auto error = next();
    // Slurm 24.11 prints a null pointer for a job without --error.
    job.error = error.empty() || error == "(null)" ? job.out : fill_in_pattern(error, values);
    // A job that was cancelled while it was pending has a start time, but no node.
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
      run_slurm_command(config, "sacct",
                        {"--noheader", "--local", "--allocations", "--parsable2",
                         format("--user={}", output.file.uid),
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

// A link may lead to its folder, as from /home to /gpfs/home.
bool is_same_file(const std::string& path, const std::string& other) {
  struct stat one {
  }, two{};
  return path == other ||
         (base_name(path) == base_name(other) && stat(path.c_str(), &one) == 0 &&
          stat(other.c_str(), &two) == 0 && one.st_dev == two.st_dev && one.st_ino == two.st_ino);
}

// Our own record is finer than the controller's seconds.
bool ended_here_before(const Config& config, long job, Duration time) {
  return any_of(read_job_events(config, static_cast<std::uint32_t>(job)).value_or({}).list,
                [&](const Event& event) {
                  return event.is<event::StepEnd>() && event.origin.step->step == kBatchStep &&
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

Result<ConcurrentJobs> list_concurrent_jobs(const Config& config, const BatchOutput& output) {
  // To ask for this job alone is cheap, and its pattern mostly shows that the file is its own.
  auto jobs = list_batch_jobs(config, {format("--jobs={}", output.job)});
  if (!jobs) return jobs.error();
  if (jobs->count(output.job) == 0) return ConcurrentJobs();
  const ListedJob own = jobs->at(output.job);
  const OutputFile& file = output.source == event::LogSource::kStderr ? own.error : own.out;
  if (file.is_of_one_job(own.array.has_value())) return ConcurrentJobs();
  if (own.task >= kMostTasksAsking && own.array != output.job && !output.blames_the_site)
    return ConcurrentJobs{"", {}, {}, contains(file.letters, "a") ? std::nullopt : own.array};

  const auto user = format("--user={}", output.file.uid);
  jobs = list_batch_jobs(config,
                         output.others_may_write ? std::vector<std::string>() : std::vector{user});
  if (!jobs) return jobs.error();
  ConcurrentJobs found{file.path};
  if (file.letters.find_first_of("Aa") == std::string::npos &&
      wall_time() - output.started >= kSurelyRemembered)
    found.sharing = find_forgotten_twins(config, output, own.time);
  for (const auto& [id, other] : *jobs) {
    found.sharing.erase(id);
    if (id == output.job || (own.het_job > 0 && other.het_job == own.het_job) ||
        !overlaps(other.time, own.time) ||
        (other.time.end == own.time.start && ended_here_before(config, id, output.started)))
      continue;
    found.paths.insert({{id, other.out.path}, {id, other.error.path}});
  }
  return found;
}

std::string find_jobs_sharing_output(ConcurrentJobs jobs) {
  constexpr std::size_t kLongestList = 60;
  if (jobs.sharing_array) return format("{}_*", *jobs.sharing_array);
  for (const auto& [id, path] : jobs.paths) {
    if (jobs.sharing.count(id) == 0 && is_same_file(path, jobs.own_path)) jobs.sharing.insert(id);
  }
  return cut_list(compress_numbers(jobs.sharing), kLongestList);
}

// Other findings would leave the blame with the application, where an exit status puts it anyway.
bool blames_the_site(const Finding& finding) {
  return finding.severity != Severity::kInfo && finding.blame != Blame::kApplication &&
         finding.kind != kind::kErrorLine && finding.kind != kind::kRankDied;
}

void leave_out_what_may_be_anothers(event::Log& log, std::uint32_t job) {
  log.last_lines.clear();
  erase_if(log.findings, [&](const Finding& finding) {
    if (const auto named = integer_at(finding.fields, "job")) return named != job;
    if (blames_the_site(finding)) log.kinds_left_out.insert(finding.kind);
    return true;
  });
}

}  // namespace stepmortem
