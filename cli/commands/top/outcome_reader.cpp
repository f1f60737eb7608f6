#include "cli/commands/top/outcome_reader.h"

#include <utility>

#include "common/base/hostlist.h"
#include "common/base/text.h"
#include "common/events/spool.h"

namespace stepmortem {

OutcomeReader::OutcomeReader(const Config& config, const JobFilter& filter)
    : listed_(ask_for_ended_jobs(config, filter)), has_archive_(!config.archive_dir.empty()) {
  const auto spooled = list_spooled_jobs(config).value_or({});
  spooled_.insert(spooled.begin(), spooled.end());
}

void OutcomeReader::add(const Summary& summary) {
  const Blame blame = summary.verdict.blame;
  const auto listed = listed_.jobs.find(summary.job);
  const bool is_listed = listed != listed_.jobs.end() && listed->second.uid == summary.uid;
  if (is_listed && blame == Blame::kNone) return;
  // A record may have only a step's name, and the job must match its like that only Slurm knows.
  const std::string name = is_listed ? listed->second.name : summary.name;
  if (is_listed) listed_.jobs.erase(listed);
  // A cancelled job says nothing about its nodes, and nor does a fault that is known to lie
  // elsewhere.
  const bool has_failed =
      blame == Blame::kApplication || blame == Blame::kNode || blame == Blame::kUnknown;
  const bool has_completed = blame == Blame::kNone && summary.state == StepState::kCompleted;
  if (!summary.uid || summary.state == StepState::kRunning || (!has_failed && !has_completed))
    return;
  if (summary.nodes.size() == 1 && !is_listed && spooled_.count(summary.job) == 0) {
    ++left_out_;
    return;
  }
  outcomes_.add({summary.job, *summary.uid, summary.nodes, has_failed, name, summary.array_job});
}

void OutcomeReader::take_unrecorded(const std::function<void(const Summary&)>& take) const {
  // An archive has every troubled job. A failed job that it did not yield is nobody's fault.
  if (has_archive_) return;
  for (const auto& [id, job] : listed_.jobs) {
    if (job.state == SlurmState::kCompleted || spooled_.count(id) > 0) continue;
    Summary summary;
    summary.job = id;
    summary.uid = job.uid;
    summary.nodes = expand_hostlist(job.nodes);
    summary.started = summary.last_seen = job.ended;
    summary.verdict.summary = summary.verdict.gist = format("Slurm says {}", name_of(job.state));
    take(summary);
  }
}

JobOutcomes OutcomeReader::finish() {
  for (const auto& [id, job] : listed_.jobs) {
    // A job that exceeded its own limit of memory says nothing about its nodes.
    if (job.state == SlurmState::kOutOfMemory) continue;
    outcomes_.add({id, job.uid, expand_hostlist(job.nodes), job.state != SlurmState::kCompleted,
                   job.name, job.array});
  }
  return std::move(outcomes_);
}

std::string OutcomeReader::describe_gap() const {
  if (has_accounting()) return "";
  if (!has_archive_) {
    return format(
        "With no archive and no slurmdbd ({}), other nodes' jobs count only while the controller "
        "remembers them.",
        listed_.why_no_accounting);
  }
  if (left_out_ == 0) return "";
  return format(
      "The search for suspects leaves out {} of one node, since only slurmdbd knows those that "
      "ended well ({}).",
      count_of(left_out_, "failed job"), listed_.why_no_accounting);
}

}  // namespace stepmortem
