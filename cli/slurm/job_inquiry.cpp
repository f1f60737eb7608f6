#include "cli/slurm/job_inquiry.h"

#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <cmath>

#include "common/base/hostlist.h"
#include "common/base/secrets.h"
#include "common/events/job_query.h"

namespace stepmortem {
namespace {

constexpr std::chrono::seconds kTimeForController{3};
// slurmdbd mostly adds only details, which are not worth a long wait.
constexpr std::chrono::milliseconds kTimeForDetails{1500};
constexpr std::chrono::seconds kTimeForOnlySource{6};

// Slurm writes "10:00", "1:10:00" or "2-01:10:00", and a word if there is no limit.
std::optional<Duration> parse_time_limit(std::string_view text) {
  const auto days = contains(text, "-") ? parse_integer<std::uint32_t>(take_field(text, '-')) : 0U;
  std::int64_t seconds = 0;
  for (const auto part : split(text, ':')) {
    const auto number = parse_integer<std::uint16_t>(part);
    if (!number || !days) return std::nullopt;
    seconds = 60 * seconds + *number;
  }
  return std::chrono::hours(24) * *days + std::chrono::seconds(seconds);
}

// Takes a list such as "cpu=4,mem=1.50G,node=1", and returns bytes.
std::optional<std::int64_t> parse_memory_in(std::string_view resources) {
  for (auto item : split(resources, ',')) {
    const auto amount = take_field(item, '=') == "mem" ? parse_quantity(item) : std::nullopt;
    if (!amount || amount->value <= 0) continue;
    const auto power = amount->unit.empty() ? 0 : std::string_view("KMGTP").find(amount->unit) + 1;
    return std::llround(amount->value * std::pow(1024.0, static_cast<double>(power)));
  }
  return std::nullopt;
}

// sacct writes "EXIT:SIGNAL". squeue does so too, or in older releases prints the wait status.
int parse_wait_status(std::string_view text) {
  if (!contains(text, ":")) return parse_integer<std::uint16_t>(text).value_or(0);
  const int code = parse_integer<std::uint8_t>(take_field(text, ':')).value_or(0);
  return W_EXITCODE(code, parse_integer<std::uint8_t>(text).value_or(0));
}

// The two programs' names for the columns that both have.
struct CommonColumns {
  const char *id, *alias, *name, *uid, *user, *gid, *submit, *start, *end, *status, *limit, *asked;

  std::vector<std::string> with(std::vector<std::string> others) const {
    others.insert(others.begin(), {id, alias, name, uid, user, gid, submit, start, end, status,
                                   limit, asked, "State", "Reason", "NodeList", "WorkDir"});
    return others;
  }
};
constexpr CommonColumns kSqueueColumns{"JobID",    "JobArrayID", "Name",       "UserID",
                                       "UserName", "GroupID",    "SubmitTime", "StartTime",
                                       "EndTime",  "exit_code",  "TimeLimit",  "tres-alloc"};
constexpr CommonColumns kSacctColumns{"JobIDRaw", "JobID",    "JobName",   "UID",
                                      "User",     "GID",      "Submit",    "Start",
                                      "End",      "ExitCode", "Timelimit", "ReqTRES"};

std::optional<SlurmJob> read_common_columns(const SlurmTable::Row& row,
                                            const CommonColumns& columns) {
  const auto number = [&](const char* column) { return parse_integer<std::int64_t>(row(column)); };
  const auto id = parse_integer<std::uint32_t>(row(columns.id));
  if (!id) return std::nullopt;
  SlurmJob job;
  job.id = *id;
  if (row(columns.alias) != row(columns.id)) job.alias = row(columns.alias);
  job.name = mask_secrets(row(columns.name));
  job.uid = number(columns.uid);
  job.user = row(columns.user);
  job.gid = number(columns.gid).value_or(0);
  job.submit_seconds = number(columns.submit);
  job.start_seconds = number(columns.start);
  job.end_seconds = number(columns.end);
  job.wait_status = parse_wait_status(row(columns.status));
  job.time_limit = parse_time_limit(row(columns.limit));
  job.memory_asked = parse_memory_in(row(columns.asked));
  auto state = row("State");
  job.state_name = take_field(state, ' ');
  if (take_field(state, ' ') == "by") job.cancelled_by = parse_integer<std::int64_t>(state);
  job.reason_name = row("Reason");
  if (check_hostlist(row("NodeList"))) job.nodes = row("NodeList");
  job.folder = row("WorkDir");
  if (job.state() == SlurmState::kPreempted) job.preemption = {job.ended_or({}), job.nodes};
  return job;
}

void take_queued_job(const SlurmTable::Row& row, SlurmJobs& jobs) {
  auto job = read_common_columns(row, kSqueueColumns);
  if (!job) return;
  job->is_in_queue = true;
  job->restarts = parse_integer<int>(row("RestartCnt"));
  job->has_run_before = job->restarts > 0;
  job->is_batch = row("BatchFlag") != "0";
  job->batch_host = row("BatchHost");
  job->command = row("Command");
  job->dependency = row("Dependency");
  // For the default, squeue makes up a name that is wrong for an array's task.
  const auto made_up = format("{}/slurm-{}.out", job->folder, job->id);
  job->output_pattern = row("StdOut") == made_up ? "" : row("StdOut");
  job->error_pattern = row("StdErr") == row("StdOut") ? "" : row("StdErr");
  jobs.by_id[job->id] = std::move(*job);
}

void take_accounted_step(const SlurmTable::Row& row, SlurmJobs& jobs) {
  auto name = row("JobIDRaw");
  const auto found =
      jobs.by_id.find(parse_integer<std::uint32_t>(take_field(name, '.')).value_or(0));
  if (found == jobs.by_id.end()) return;
  SlurmJob& job = found->second;
  job.steps.push_back({std::string(take_field(name, '+')), mask_secrets(row("JobName")),
                       std::string(row("NodeList")), parse_slurm_state(row("State")),
                       parse_wait_status(row("ExitCode")),
                       std::chrono::seconds(parse_integer<std::uint32_t>(row("End")).value_or(0))});
  job.memory_used = std::max(job.memory_used, parse_memory_in(row("TRESUsageInTot")));
  if (job.steps.back().name != kBatchStep) return;
  job.is_batch = true;
  job.batch_host = job.steps.back().nodes;
}

// A job has a row for each of its runs, which the rows of that run's steps follow.
void take_accounted_row(const SlurmTable::Row& row, SlurmJobs& jobs) {
  auto job = read_common_columns(row, kSacctColumns);
  if (!job) return take_accounted_step(row, jobs);
  job->submit_line = row("SubmitLine");
  SlurmJob& known = jobs.by_id[job->id];
  if (is_run_before(known, *job)) {
    job->has_run_before = true;
    job->submit_seconds = known.submit_seconds;
    if (!job->preemption) job->preemption = known.preemption;
  }
  known = std::move(*job);
}

// The controller's word is the newer one. slurmdbd may even still have an earlier job with the id.
void add_accounted_details(SlurmJob accounted, SlurmJob& job) {
  if (accounted.uid != job.uid ||
      (!job.has_run_before && accounted.submit_seconds != job.submit_seconds))
    return;
  job.submit_line = std::move(accounted.submit_line);
  if (!job.preemption) job.preemption = std::move(accounted.preemption);
  if (!job.memory_asked) job.memory_asked = accounted.memory_asked;
  job.cancelled_by = accounted.cancelled_by;
  if (accounted.start_seconds != job.start_seconds) return;
  job.memory_used = accounted.memory_used;
  job.steps = std::move(accounted.steps);
}

}  // namespace

JobInquiry::JobInquiry(const Config& config, const std::string& ids, SlurmSources sources)
    : JobInquiry(config, {"--jobs=" + ids}, {"--jobs=" + ids}, sources) {}

JobInquiry::JobInquiry(const Config& config, std::vector<std::string> squeue_choice,
                       std::vector<std::string> sacct_choice, SlurmSources sources) {
  if (sources.controller) {
    queue_.emplace(config, SlurmTable::kSqueue,
                   kSqueueColumns.with({"RestartCnt", "BatchFlag", "BatchHost", "Command",
                                        "Dependency", "StdOut", "StdErr"}),
                   std::move(squeue_choice));
  }
  if (sources.accounting) {
    sacct_choice.emplace_back("--duplicates");
    accounts_.emplace(config, SlurmTable::kSacct,
                      kSacctColumns.with({"TRESUsageInTot", "SubmitLine"}),
                      std::move(sacct_choice));
  }
}

SlurmJobs JobInquiry::finish(bool has_nothing_else) {
  SlurmJobs jobs{{}, {false, false}}, accounted;
  if (queue_) {
    const auto read =
        queue_->read(kTimeForController, [&](const auto& row) { take_queued_job(row, jobs); });
    // squeue also fails if the controller has forgotten the job.
    jobs.answered.controller = read || contains(read.error().message, "Invalid job id");
  }
  if (accounts_) {
    const auto read = accounts_->read(
        has_nothing_else && jobs.by_id.empty() ? Duration(kTimeForOnlySource) : kTimeForDetails,
        [&](const auto& row) { take_accounted_row(row, accounted); });
    jobs.answered.accounting = bool(read);
    jobs.accounting_was_silent = !read && read.error().code == ETIMEDOUT;
  }
  queue_.reset();
  accounts_.reset();
  for (auto& [id, job] : accounted.by_id) {
    if (const auto queued = jobs.by_id.find(id); queued != jobs.by_id.end()) {
      add_accounted_details(std::move(job), queued->second);
    } else {
      jobs.by_id.emplace(id, std::move(job));
    }
  }
  return jobs;
}

void add_output_patterns(const Config& config, const std::string& ids, SlurmJobs& jobs) {
  const auto lacks_them = [](const auto& entry) {
    return entry.second.runs_script() && !entry.second.output_pattern;
  };
  if (!any_of(jobs.by_id, lacks_them)) return;
  SlurmTable table(config, SlurmTable::kSacct, {"JobIDRaw", "StdOut", "StdErr"},
                   {"--allocations", "--jobs=" + ids});
  static_cast<void>(table.read(kTimeForDetails, [&](const SlurmTable::Row& row) {
    const auto found = jobs.by_id.find(parse_integer<std::uint32_t>(row("JobIDRaw")).value_or(0));
    // An empty cell may also mean that the job ran before slurmdbd was upgraded.
    if (found == jobs.by_id.end() || !lacks_them(*found) || row("StdOut").empty()) return;
    found->second.output_pattern = row("StdOut");
    found->second.error_pattern = row("StdErr");
  }));
}

}  // namespace stepmortem
