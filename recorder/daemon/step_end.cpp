#include "recorder/daemon/step_end.h"

#include <syslog.h>

#include "common/base/hostlist.h"
#include "common/events/spool.h"
#include "common/logs/node/lustre_state.h"
#include "common/logs/node/occupant.h"
#include "recorder/evidence/job_state.h"
#include "recorder/evidence/queue_pairs.h"
#include "recorder/evidence/step_output.h"
#include "recorder/evidence/stuck_processes.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

constexpr Duration kReadTimeout = 5s;

// The kernel logs every process's crash. Those of other jobs, or of none, are not this step's.
void drop_other_processes(const WatchedStep& step, const std::set<pid_t>& processes,
                          std::vector<Finding>& findings) {
  const auto is_foreign = [&](const Finding& finding) {
    if (!is_about_one_process(finding.kind)) return false;
    // An OOM kill names the victim's cgroup, which also covers a process that was not followed.
    if (const auto job = integer_at(finding.fields, "job"))
      return *job != step.id().job || text_at(finding.fields, "step") != step.id().step;
    const pid_t pid = int_at(finding.fields, "pid").value_or(-1);
    return pid != step.slurmstepd && processes.count(pid) == 0;
  };
  erase_if(findings, is_foreign);
}

LogReading read_window(const WatchedStep& step, Writer log) {
  return read_node_logs(step.config(), step.log_start, Deadline::after(kReadTimeout - 2s), {log});
}

void read_kernel_window(const StepPointer& step, Occupant occupant) {
  occupant.gpus = step->facts().gpus;
  for (const auto& [pid, task] : step->facts().tasks) occupant.processes.insert(pid);
  const auto read = [step, occupant] {
    LogReading reading = read_window(*step, Writer::kKernel);
    drop_other_processes(*step, occupant.processes, reading.findings);
    keep_occupants_faults(step->config(), occupant, reading.findings);
    return reading;
  };
  const auto record = [step](const Result<LogReading>& reading) {
    step->write_log(event::LogSource::kNode, reading);
  };
  step->submit(question("kernel log", kReadTimeout, as_root<LogReading>(read), record), 2);
}

void read_gpfs_window(const StepPointer& step, const Result<FilePosition>& end) {
  const auto record = [step](const Result<LogReading>& reading) {
    if (reading) return step->write_log(event::LogSource::kNode, reading);
    step->note(format("The GPFS log could not be read: {}.", reading.error().message));
  };
  if (!end) return record(end.error());
  const auto& start = step->log_start.gpfs;
  if (!start || std::tie(start->inode, start->offset, start->fingerprint) ==
                    std::tie(end->inode, end->offset, end->fingerprint)) {
    return;
  }
  const auto read = [step] { return read_window(*step, Writer::kGpfs); };
  step->submit(question("gpfs log", kReadTimeout, as_root<LogReading>(read), record), 2);
}

void read_lustre(const StepPointer& step) {
  const auto read = [step] { return LogReading{read_lustre_state(step->config())}; };
  const auto record = [step](auto reading) { step->write_log(event::LogSource::kLustre, reading); };
  step->submit(question("lustre", kReadTimeout, as_root<LogReading>(read), record));
}

std::optional<int> signal_in(const Event& event) {
  if (const auto crash = event.as<event::Crash>()) return crash->signal;
  if (const auto crash = event.as<event::TaskCrash>()) return crash->signal;
  if (const auto sent = event.as<event::StepSignal>()) return sent->signal;
  return std::nullopt;
}

}  // namespace

void record_step_end(const StepPointer& step, const std::set<pid_t>& processes,
                     const LogCursor& kernel_log_end, GpfsLogEnd& gpfs_log_end) {
  if (step->crashes_left_out > 0) {
    step->write(
        event::StepNote{format("{} more crashes were only counted, as the job had too many.",
                               step->crashes_left_out),
                        step->crashes_left_out});
  }
  if (kernel_log_end.kernel_sequence != step->log_start.kernel_sequence)
    read_kernel_window(step, {processes, step->neighbours});
  if (!step->ranks.empty()) step->write(event::StepRanks{compress_numbers(step->ranks)});
  gpfs_log_end.request(uptime(),
                       step->awaited([step](const auto& end) { read_gpfs_window(step, end); }));
  const auto commands = step->commands.describe();
  const bool ended_in_failure =
      any_of(commands.failed, [](auto& one) { return one.may_have_lost_work(); });
  const bool has_done_work =
      !commands.failed.empty() || (commands.success_ended && step->id().step == kBatchStep);
  if (ended_in_failure || (step->job->troubled && has_done_work)) step->write(commands);
  if (ended_in_failure || step->job->troubled)
    record_step_output(step, ended_in_failure && step->job->troubled);
  record_job_state(step);
  if (!step->failed) return;
  if (!step->why_no_stacks.empty())
    step->note(format("Tasks have no stacks: {}.", step->why_no_stacks));
  if (has_lustre(step->config())) read_lustre(step);
  record_stuck_processes(step, processes);
  record_queue_pairs_once(step, processes);
}

std::string describe_incident(const Config& config, std::uint32_t job) {
  const auto events = read_job_events(config, job).value_or({}).list;
  const auto kinds = find_trouble(events);
  if (kinds.empty()) return "";
  std::optional<std::int64_t> uid;
  std::optional<int> signal;
  for (const auto& event : events) {
    if (!uid) uid = event.as<event::StepStart>().value_or(event::StepStart()).uid;
    if (!signal) signal = signal_in(event);
  }
  return format("incident job={} node={} kinds={}{}{}", job, config.node, fmt::join(kinds, ","),
                uid ? format(" uid={}", *uid) : "", signal ? format(" signal={}", *signal) : "");
}

void log_incident(const Config& config, std::uint32_t job, Helpers& helpers) {
  // syslog() blocks for as long as the log daemon does not read.
  const auto send = [&config, job](const Reply<void>& /*reply*/) {
    const auto line = describe_incident(config, job);
    openlog("stepmortem", 0, LOG_DAEMON);
    if (!line.empty()) syslog(LOG_WARNING, "%s", printable(line).c_str());
  };
  helpers.submit({"syslog", 2s, as_root<void>(send), [](const auto&, const auto&) {}});
}

}  // namespace stepmortem
