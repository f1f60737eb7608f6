#include "healthcheck/slurm/starting_job.h"

#include "common/base/hostlist.h"
#include "common/base/text.h"
#include "common/config/slurm_command.h"
#include "common/events/slurm_state.h"

namespace stepmortem {
namespace {

// This limit applies to Slurm's count of restarts for any cause, so no node has to remember a job.
constexpr int kMostRestarts = 3;
// If the Prolog runs later than this after the job's start, the job may already have done work.
constexpr std::chrono::minutes kLongestStart{5};

bool defers_batch(const Config& config, Deadline deadline) {
  auto settings = read_slurm_settings(config, deadline).value_or({});
  const std::string& flags = settings["PrologFlags"];
  return contains(flags, "DeferBatch") && !contains(flags, "NoHold");
}

}  // namespace

Result<StartingJob> ask_about_starting_job(const Config& config, std::uint32_t job,
                                           Deadline deadline) {
  const auto answer = run_slurm_command(
      config, "squeue",
      {"--noheader", "--states=all", format("--jobs={}", job),
       "--Format=JobID:|,JobArrayID:|,State:|,NodeList:|,"
       "BatchFlag:|,Requeue:|,RestartCnt:|,StartTime:|,BatchHost:|,HetJobOffset:"},
      deadline);
  if (!answer) return answer.error();
  for (auto line : split(*answer, '\n')) {
    const auto next = [&] { return trim(take_field(line, '|')); };
    if (parse_integer<std::uint32_t>(next()) != job) continue;
    StartingJob starting;
    // An array's last task has the array's id, by which scontrol would requeue every task. Slurm
    // requeues a heterogeneous job only as a whole.
    starting.name = split(next(), '+').front();
    starting.state = next();
    starting.nodes = next();
    const bool is_batch = next() != "0";
    starting.can_be_requeued = next() == "1" && is_batch;
    starting.restarts = parse_integer<int>(next()).value_or(kMostRestarts);
    starting.started = std::chrono::seconds(parse_integer<std::uint32_t>(next()).value_or(0));
    const bool is_batch_host = next() == config.node;
    // A heterogeneous job's script waits only for its first component.
    const bool has_the_script = parse_integer<std::uint8_t>(next()).value_or(0) == 0;
    starting.waits_for_this_node = starting.can_be_requeued && has_the_script &&
                                   (is_batch_host || defers_batch(config, deadline));
    return starting;
  }
  return Error{format("squeue does not list job {}", job)};
}

std::string why_job_must_run(const StartingJob& job, const std::string& node, Duration now) {
  if (!job.can_be_requeued) return "it cannot be requeued";
  const SlurmState state = parse_slurm_state(job.state);
  if (state != SlurmState::kRunning && state != SlurmState::kConfiguring)
    return "it is " + job.state;
  if (!hostlist_contains(job.nodes, node).value_or(false)) return "it has moved to other nodes";
  if (job.restarts >= kMostRestarts) return format("it has been requeued {} times", job.restarts);
  if (now - job.started > kLongestStart)
    return format("it has already run for {}", format_duration(now - job.started));
  // A script that runs a second time finds the files of the first.
  if (!job.waits_for_this_node) return "its script may have begun on another node";
  return "";
}

Result<void> requeue_job(const Config& config, const StartingJob& job, Deadline deadline) {
  // Without "Incomplete", a job that has just been cancelled would come back to life.
  const auto done =
      run_slurm_command(config, "scontrol", {"requeue", "Incomplete", job.name}, deadline);
  return done ? Result<void>() : done.error();
}

}  // namespace stepmortem
