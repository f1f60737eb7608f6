#include "common/events/job_query.h"

#include "common/base/hostlist.h"
#include "common/base/secrets.h"
#include "common/config/slurm_command.h"

namespace stepmortem {
namespace {

constexpr std::size_t kLongestText = 255;
constexpr std::size_t kLongestReason = 1024;  // A shorter limit could cut off our reason's tag.
constexpr std::size_t kMostNodesOut = 256;

using JobStates = std::map<std::uint32_t, event::JobState>;

// The job's name is the last field, since it may contain the separator. If one id has several
// lines, the last one counts.
JobStates parse_job_states(std::string_view answer) {
  JobStates jobs;
  for (auto line : split(answer, '\n')) {
    const auto next = [&] { return trim(take_field(line, '|')); };
    const auto job = parse_integer<std::uint32_t>(next());
    if (!job) continue;
    event::JobState reported;
    const auto state = next();
    reported.state_name = state.substr(0, state.find(' '));  // sacct says "CANCELLED by 1042".
    for (auto* number :
         {&reported.end_seconds, &reported.start_seconds, &reported.submit_seconds, &reported.uid})
      *number = parse_integer<std::int64_t>(next());
    reported.nodes = next();
    if (reported.nodes == "None assigned" || !check_hostlist(reported.nodes))
      reported.nodes.clear();
    reported.restarts = parse_integer<int>(next());
    reported.reason_name = next().substr(0, kLongestText);
    reported.name = mask_secrets(trim(line)).substr(0, kLongestText);
    if (is_run_before(jobs[*job], reported)) reported.submit_seconds = jobs[*job].submit_seconds;
    jobs[*job] = std::move(reported);
  }
  return jobs;
}

Result<JobStates> run_squeue(const Config& config, std::vector<std::string> choice,
                             Deadline deadline) {
  choice.insert(choice.begin(), {"--noheader", "--local",
                                 "--Format=JobID:|,State:|,EndTime:|,StartTime:|,SubmitTime:|,"
                                 "UserID:|,NodeList:|,RestartCnt:|,Reason:|,Name:"});
  const auto answer = run_slurm_command(config, "squeue", choice, deadline);
  if (answer) return parse_job_states(*answer);
  return Error{answer.error().message,
               contains(answer.error().message, "Invalid job id") ? ENOENT : EIO};
}

Result<JobStates> run_sacct(const Config& config, const std::string& jobs, Deadline deadline) {
  // ExitCode and Elapsed only fill the places of squeue's restart count and reason, and are
  // dropped.
  const auto answer = run_slurm_command(
      config, "sacct",
      {"--noheader", "--allocations", "--parsable2", "--local", "--duplicates", "--jobs=" + jobs,
       "--format=JobIDRaw,State,End,Start,Submit,UID,NodeList,ExitCode,Elapsed,JobName"},
      deadline);
  if (!answer) return Error{answer.error().message, EIO};
  auto states = parse_job_states(*answer);
  for (auto& [job, reported] : states) reported.reason_name.clear();
  return states;
}

// Given an array's id, Slurm lists all its tasks, so the right one has to be picked.
Result<event::JobState> pick_job(const Result<JobStates>& states, std::uint32_t job) {
  if (!states) return states.error();
  if (states->count(job) > 0) return states->at(job);
  return Error{format("Slurm does not know job {}", job), ENOENT};
}

}  // namespace

// With one id in --jobs, squeue asks for that job alone and not for the job table.
Result<event::JobState> ask_controller(const Config& config, std::uint32_t job, Deadline deadline) {
  return pick_job(run_squeue(config, {"--states=all", format("--jobs={}", job)}, deadline), job);
}

Result<std::uint32_t> ask_for_job_id(const Config& config, const std::string& alias,
                                     Deadline deadline) {
  const auto answer = run_slurm_command(
      config, "squeue",
      {"--noheader", "--states=all", "--array", "--jobs=" + alias, "--Format=JobID:|,JobArrayID:"},
      deadline);
  if (!answer && !contains(answer.error().message, "Invalid job id")) return answer.error();
  const auto text = answer.value_or("");
  for (auto line : split(text, '\n')) {
    const auto id = parse_integer<std::uint32_t>(trim(take_field(line, '|')));
    if (id && trim(line) == alias) return *id;
  }
  return Error{format("Slurm does not know job {}", alias), ENOENT};
}

Result<event::JobState> ask_accounting(const Config& config, std::uint32_t job, Deadline deadline) {
  return pick_job(run_sacct(config, std::to_string(job), deadline), job);
}

Result<std::set<std::uint32_t>> ask_accounting_for_node_failures(const Config& config,
                                                                 Duration since,
                                                                 Deadline deadline) {
  const auto answer = run_slurm_command(
      config, "sacct",
      {"--allocations", "--noheader", "--parsable2", "--allusers", "--local", "--state=NODE_FAIL",
       "--starttime=" + format_time(since),
       "--endtime=" + format_time(wall_time() + std::chrono::minutes(1)), "--format=JobIDRaw"},
      deadline);
  if (!answer) return answer.error();
  std::set<std::uint32_t> jobs;
  for (const auto line : split(*answer, '\n')) {
    if (const auto job = parse_integer<std::uint32_t>(line)) jobs.insert(*job);
  }
  return jobs;
}

JobStates ask_for_jobs_of_lost_nodes(const Config& config, Duration since, Deadline deadline) {
  constexpr std::size_t kJobsInACommand = 5000;
  const auto listed =
      ask_accounting_for_node_failures(config, since, deadline.within(deadline.remaining() / 2));
  const auto accounted = listed.value_or({});
  // The controller is only a fallback, since it sends its whole job table and forgets jobs in
  // minutes.
  auto jobs = listed ? JobStates()
                     : run_squeue(config, {"--all", "--states=NODE_FAIL"}, deadline).value_or({});
  for (auto next = accounted.begin(); next != accounted.end();) {
    std::vector<std::string> ids;
    while (next != accounted.end() && ids.size() < kJobsInACommand)
      ids.push_back(std::to_string(*next++));
    jobs.merge(run_sacct(config, join(ids, ","), deadline).value_or({}));
  }
  erase_if(jobs, [&](const auto& job) {
    return job.second.state() != SlurmState::kNodeFail ||
           job.second.end_seconds < since / std::chrono::seconds(1);
  });
  const auto nodes =
      jobs.empty() ? std::vector<SlurmNode>() : ask_for_nodes(config, "", deadline).value_or({});
  for (const auto& node : nodes) {
    if (node.since_seconds == 0) continue;
    for (auto& [job, reported] : jobs) {
      if (reported.nodes_out.size() < kMostNodesOut &&
          hostlist_contains(reported.nodes, node.node).value_or(false))
        reported.nodes_out.push_back(node);
    }
  }
  return jobs;
}

Result<std::vector<SlurmNode>> ask_for_nodes(const Config& config, const std::string& nodes,
                                             Deadline deadline) {
  std::vector<std::string> arguments = {"--noheader", "--all", "--Node", "--local",
                                        "--Format=NodeList:|,NodeAddr:|,PartitionName:|,CPUs:|,"
                                        "Gres:|,StateComplete:|,TimeStamp:|,Reason:"};
  if (!nodes.empty()) arguments.push_back("--nodes=" + nodes);
  const auto answer = run_slurm_command(config, "sinfo", arguments, deadline);
  if (!answer) return answer.error();
  std::map<std::string_view, SlurmNode> found;  // A node has a line for each partition.
  for (auto line : split(*answer, '\n')) {
    const auto node = trim(take_field(line, '|'));
    const auto address = trim(take_field(line, '|'));
    const auto partition = trim(take_field(line, '|'));
    const auto cpus = trim(take_field(line, '|'));
    const auto gres = trim(take_field(line, '|'));
    const auto state = trim(take_field(line, '|'));
    // Without a reason, the time is "Unknown" and the text is "none".
    auto since = parse_integer<std::int64_t>(trim(take_field(line, '|')));
    if (!is_held_for_a_reason(state)) since.reset();
    if (state.empty() || contains(node, " ")) continue;
    SlurmNode& entry = found[node];
    entry = {{std::string(node), std::string(state),
              std::string(since ? trim(line).substr(0, kLongestReason) : ""), since.value_or(0)},
             std::string(address),
             std::move(entry.partitions),
             format("{} CPUs{}", cpus, gres == "(null)" ? "" : format(", {}", gres))};
    entry.partitions.emplace(partition);
  }
  return values_of(std::move(found));
}

std::vector<event::NodeOutOfService> ask_for_nodes_out(const Config& config,
                                                       const std::string& nodes,
                                                       Deadline deadline) {
  if (nodes.empty() || !check_hostlist(nodes)) return {};
  auto out = ask_for_nodes(config, nodes, deadline).value_or({});
  erase_if(out, [](const SlurmNode& node) { return node.since_seconds == 0; });
  out.resize(std::min(out.size(), kMostNodesOut));
  return {out.begin(), out.end()};
}

// slurmdbd has a line for each run of a job, and gives a later run the time of the requeue as its
// time of submission.
bool is_run_before(const event::JobState& earlier, const event::JobState& later) {
  constexpr std::int64_t kSecondsToRequeue = 60;
  return earlier.uid == later.uid &&
         has(std::array{SlurmState::kRequeued, SlurmState::kNodeFail, SlurmState::kPreempted,
                        SlurmState::kResizing},
             earlier.state()) &&
         later.submit_seconds <= earlier.end_seconds.value_or(0) + kSecondsToRequeue;
}

bool was_requeued(const event::JobState& reported, int run) {
  using State = SlurmState;
  return reported.restarts > run ||
         has(std::array{State::kPending, State::kSpecialExit, State::kRequeued, State::kRequeueFed,
                        State::kRequeueHold},
             reported.state());
}

}  // namespace stepmortem
