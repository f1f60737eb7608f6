#include "cli/output/particulars_text.h"

#include <algorithm>

#include "common/base/hostlist.h"
#include "common/base/secrets.h"

namespace stepmortem {
namespace {

constexpr std::size_t kLongestCommand = 160;
constexpr std::size_t kLongestListOfNodes = 40;

std::string describe_bytes(std::int64_t bytes) {
  const double mebibytes = static_cast<double>(bytes) / (1 << 20);
  return mebibytes < 1024 ? format("{:.0f} MiB", mebibytes)
                          : format("{:.1f} GiB", mebibytes / 1024);
}

// Slurm counts whole seconds, and a time limit may be many days.
std::string describe_span(Duration span) {
  using namespace std::chrono_literals;
  if (span < 10s) return format("{} s", span / 1s);
  return span >= 72h && span % 24h == 0h ? format("{} days", span / 24h) : format_duration(span);
}

// A script given by --wrap may have many lines.
std::string command_of(const SlurmJob& job) {
  std::string command = mask_secrets(job.submit_line.empty() ? job.command : job.submit_line);
  // The folder in which sbatch or srun is installed says nothing about the job.
  if (!job.submit_line.empty()) command.erase(0, command.rfind('/', command.find(' ')) + 1);
  std::replace(command.begin(), command.end(), '\n', ' ');
  return command;
}

Duration time_used_by(const SlurmJob& job) {
  return std::max(job.ended_or(wall_time()) - job.started(), Duration());
}

std::string describe_memory(const Summary& summary, const SlurmJob& job) {
  const auto asked = job.memory_asked ? describe_bytes(*job.memory_asked) + " asked" : "";
  const char* nodes = count_hosts(job.nodes) > 1 ? ", over all nodes" : "";
  if (!job.memory_used) return asked.empty() ? "" : asked + nodes;
  // Slurm only samples the use, and mostly misses the peak that was killed.
  return format("{} used{}{}{}{}", describe_bytes(*job.memory_used),
                summary.verdict.kind == kind::kOom ? " when last sampled" : "",
                asked.empty() ? "" : " of ", asked, nodes);
}

Json related_job_to_json(const RelatedJob& related) {
  Json json = {{"job", related.id}};
  put(json, "state", related.state);
  put(json, "user", related.user);
  put(json, "condition", related.condition);
  return json;
}

}  // namespace

std::vector<std::string> describe_other_parties(const Summary& summary) {
  if (!summary.particulars) return {};
  const auto& [job, canceller, successor, awaited] = *summary.particulars;
  std::vector<std::string> lines;
  if (job.cancelled_by) {
    lines.push_back(format("It was cancelled by {}{}uid {}{} at {}.",
                           job.cancelled_by == job.uid ? "its own user, " : "",
                           canceller.empty() ? "" : canceller + " (", *job.cancelled_by,
                           canceller.empty() ? "" : ")", format_time(job.ended_or({}))));
  }
  if (job.preemption) {
    lines.push_back(format("{} was preempted at {}{}.",
                           job.state() == SlurmState::kPreempted ? "It" : "An earlier run",
                           format_time(job.preemption->time),
                           successor
                               ? format(", and job {} of {} was the next to start on its nodes",
                                        successor->id, successor->user)
                               : ""));
  }
  for (const auto& other : awaited) {
    lines.push_back(
        format("It {} for job {} ({}){}.", has_finished(job.state()) ? "waited" : "waits", other.id,
               other.condition, other.state.empty() ? "" : ", which is " + other.state));
  }
  return lines;
}

std::vector<std::string> describe_particulars(const Summary& summary, bool full) {
  const SlurmJob* job = summary.particulars ? &summary.particulars->job : nullptr;
  std::vector<std::string> lines;
  const auto add = [&](const char* label, const std::string& text) {
    if (!text.empty()) lines.push_back(format("{:<8} {}", label, text));
  };
  const auto asked = job && job->time_limit ? describe_span(*job->time_limit) + " asked" : "";
  const bool by_slurm = job && job->has_begun();
  if (by_slurm || summary.started != Duration()) {
    const auto nodes = by_slurm ? job->nodes : compress_hostlist(summary.nodes);
    const bool has_length =
        by_slurm || (summary.state != StepState::kRunning && all_of(summary.steps, has_known_end));
    const Duration used = by_slurm ? time_used_by(*job) : summary.last_seen - summary.started;
    add("Time:", format("{}from {} on {}",
                        has_length ? format("{} used{}{}, ",
                                            by_slurm ? describe_span(used) : format_duration(used),
                                            asked.empty() ? "" : " of ", asked)
                                   : "",
                        format_time(by_slurm ? job->started() : summary.started),
                        full ? nodes : cut_list(nodes, kLongestListOfNodes)));
  } else {
    add("Time:", asked);
  }
  if (!job) return lines;
  add("Memory:", describe_memory(summary, *job));
  add("Command:", full ? command_of(*job) : cut_at_word(command_of(*job), kLongestCommand));
  add("Folder:", mask_secrets(job->folder));
  return lines;
}

std::vector<std::string> describe_components(const Summary& summary) {
  return transformed(summary.components, [&](const Component& one) {
    return format("{}{}{}: {}", one.alias, one.nodes.empty() ? "" : " on ",
                  cut_list(one.nodes, kLongestListOfNodes),
                  one.alias == summary.alias ? "shown above" : one.summary);
  });
}

Json particulars_to_json(const Summary& summary) {
  Json json = Json::object();
  for (const auto& one : summary.components) {
    json["components"].push_back({{"alias", one.alias},
                                  {"slurm_state", one.state},
                                  {"nodes", one.nodes},
                                  {"blame", name_of(one.blame)},
                                  {"summary", one.summary}});
  }
  if (!summary.particulars) return json;
  const auto& [job, canceller, successor, awaited] = *summary.particulars;
  Json& slurm = json["slurm"] = Json::object();
  put(slurm, "command", command_of(job));
  put(slurm, "folder", mask_secrets(job.folder));
  put(slurm, "time_asked_us", job.time_limit);
  if (job.has_begun()) slurm["time_used_us"] = time_used_by(job).count();
  put(slurm, "memory_asked_bytes", job.memory_asked);
  put(slurm, "memory_used_bytes", job.memory_used);
  put(slurm, "cancelled_by_uid", job.cancelled_by);
  put(slurm, "cancelled_by", canceller);
  if (job.preemption) slurm["preempted_us"] = job.preemption->time.count();
  if (successor) slurm["next_on_its_nodes"] = related_job_to_json(*successor);
  if (job.state() == SlurmState::kPending) put(slurm, "reason", job.reason_name);
  for (const auto& other : awaited) slurm["waits_for"].push_back(related_job_to_json(other));
  return json;
}

}  // namespace stepmortem
