#include "cli/sources/output_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <set>
#include <utility>

#include "cli/record/job_name.h"
#include "cli/sources/sbatch_options.h"
#include "common/base/hostlist.h"
#include "common/base/user_rights.h"
#include "common/events/output_pattern.h"

namespace stepmortem {
namespace {

constexpr std::chrono::seconds kTimeForOutput{5};
// A job's processes write on for KillWait after its end, and a file server has a clock of its own.
constexpr std::chrono::minutes kWritingMargin{3};

OutputFile file_of(const SlurmJob& job, const std::string& pattern) {
  const JobName name = parse_job_name(job.alias).value_or({});
  const auto id = std::to_string(job.id);
  const auto array = job.is_array_task() ? std::to_string(name.id) : id;
  // Slurm fills in its mark for "no value" where a job is no array's task.
  const auto task = job.is_array_task() ? std::to_string(name.part) : "4294967294";
  const char* by_default = job.is_array_task() ? "slurm-%A_%a.out" : "slurm-%j.out";
  return fill_in_pattern(pattern.empty() ? by_default : std::string_view(pattern),
                         {{'j', id},
                          {'J', id},
                          {'A', array},
                          {'a', task},
                          {'N', job.batch_host},
                          {'n', "0"},
                          {'t', "0"},
                          {'s', kBatchStep},
                          {'x', job.name},
                          {'u', job.user},
                          {'Z', job.folder}});
}

// Standard error comes first, if it has a file of its own.
std::vector<OutputFile> files_of(const SlurmJob& job) {
  const OutputOptions options =
      job.output_pattern ? OutputOptions{*job.output_pattern, job.error_pattern.value_or("")}
                         : find_output_options(job.submit_line, job.folder);
  std::vector<OutputFile> files{file_of(job, options.output)};
  if (auto error = file_of(job, options.error);
      !options.error.empty() && error.path != files[0].path)
    files.insert(files.begin(), std::move(error));
  return files;
}

// Returns the other jobs that had the file at some time between the job's start and the last write.
std::string find_other_writers(const SlurmJob& job, const std::string& path, Duration written,
                               const SlurmJobs& others) {
  constexpr std::size_t kLongestList = 60;
  std::set<long> writers;
  for (const auto& [id, other] : others.by_id) {
    // A job that ended in the second in which this one began is mostly the one before in a chain.
    const bool came_before = other.started() < job.started() && has_finished(other.state()) &&
                             other.ended_or({}) <= job.started();
    if (id == job.id || !other.has_begun() || !other.runs_script() || came_before ||
        other.started() > written + std::chrono::seconds(1))
      continue;
    if (any_of(files_of(other), [&](const OutputFile& file) { return file.path == path; }))
      writers.insert(id);
  }
  return cut_list(compress_numbers(writers), kLongestList);
}

// `others` is null if Slurm has not been asked for them. Such a file is then not read.
Result<event::Log> read_one_file(const SlurmJob& job, const OutputFile& file,
                                 const OutputRules& rules, const SlurmJobs* others) {
  struct stat status {};
  if (stat(file.path.c_str(), &status) != 0) return errno_error("read", file.path);
  const Duration written = to_duration(status.st_mtim);
  if (written < job.started() - kWritingMargin)
    return Error{format("{} is older than the job", file.path)};
  if (!file.is_of_one_job(job.is_array_task())) {
    if (written > job.ended_or(written) + kWritingMargin)
      return Error{format("{} was written after the job's end, as by a later job", file.path)};
    if (!others) return Error{"", EAGAIN};
    if (const auto writers = find_other_writers(job, file.path, written, *others); !writers.empty())
      return Error{format("job {} wrote to {} too", writers, file.path)};
  }
  const bool has_failed = has_finished(job.state()) && job.state() != SlurmState::kCompleted;
  auto read = read_job_output(rules, {file.path, static_cast<uid_t>(*job.uid), 0, has_failed});
  if (!read) return read.error();
  OutputReading answer = distrust(std::move(*read));
  event::Log log{event::LogSource::kStderr, std::move(answer.reading.findings),
                 std::move(answer.reading.notices)};
  if (has_failed) log.last_lines = std::move(answer.last_lines);
  return log;
}

// The error's code is EAGAIN if `others` is needed.
Result<ReadOutput> read_as_user(const SlurmJob& job, const OutputRules& rules,
                                const SlurmJobs* others) {
  if (geteuid() != 0) {
    limit_memory_growth();
  } else if (auto taken =
                 take_file_rights_of(static_cast<uid_t>(*job.uid), static_cast<gid_t>(job.gid));
             !taken) {
    return taken.error();
  }
  ReadOutput output;
  for (const auto& file : files_of(job)) {
    if (file.path == "/dev/null") continue;
    const bool is_first = output.stderr_path.empty();
    (is_first ? output.stderr_path : output.stdout_path) = file.path;
    auto log = read_one_file(job, file, rules, others);
    if (!log && log.error().code == EAGAIN && !others) return log.error();
    if (!log) {
      output.is_whole = false;
      output.notes.push_back(format("The job's output is left out: {}.", log.error().message));
      continue;
    }
    if (!is_first) log->source = event::LogSource::kStdout;
    for (const auto& notice : log->notices)
      output.notes.push_back(format("The job's output: {}.", notice));
    output.logs.push_back(std::move(*log));
  }
  return output;
}

}  // namespace

ReadOutput OutputReader::read(const SlurmJob& job) {
  if (!config_.job_output || !job.has_begun() || !job.runs_script() || !job.uid) return {};
  if (!rules_) rules_ = load_output_rules(config_);
  if (!deadline_) deadline_ = Deadline::after(kTimeForOutput);
  const auto read_beside = [&](const SlurmJobs* others) {
    return run_in_child<ReadOutput>([&] { return read_as_user(job, *rules_, others); }, *deadline_);
  };
  auto output = read_beside(nullptr);
  if (!output && output.error().code == EAGAIN) output = read_beside(&list_jobs_of_the_time(job));
  if (output) return std::move(*output);
  return {"", "", {}, {format("The job's output is left out: {}.", output.error().message)}, false};
}

// Slurm is asked once. An array's tasks are read in the order of their start, so the first one's
// answer serves the others too.
const SlurmJobs& OutputReader::list_jobs_of_the_time(const SlurmJob& job) {
  if (jobs_of_the_time_) return *jobs_of_the_time_;
  const auto user = format("--user={}", *job.uid);
  std::vector<std::string> accounted{user, "--starttime=" + format_time(job.started())};
  if (!job.is_array_task())
    accounted.push_back("--endtime=" + format_time(job.ended_or(wall_time()) + kWritingMargin));
  jobs_of_the_time_ = JobInquiry(config_, {user}, std::move(accounted), sources_).finish();
  deadline_ = Deadline::after(kTimeForOutput);
  return *jobs_of_the_time_;
}

}  // namespace stepmortem
