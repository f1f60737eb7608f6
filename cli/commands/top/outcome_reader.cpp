#include "cli/commands/top/outcome_reader.h"

#include "cli/sources/job_search.h"
#include "common/base/hostlist.h"
#include "common/config/slurm_command.h"
#include "common/events/spool.h"

namespace stepmortem {
namespace {

constexpr std::chrono::seconds kTimeForWeeksJobs{60};
constexpr std::chrono::seconds kTimeForControllersJobs{5};

Duration start_of_span(const JobFilter& filter) {
  return filter.start.value_or(filter.end.value_or(wall_time()) - kDefaultSearchSpan);
}

}  // namespace

OutcomeReader::OutcomeReader(const Config& config, const JobFilter& filter) {
  const auto spooled = list_spooled_jobs(config).value_or({});
  spooled_.insert(spooled.begin(), spooled.end());
  // Without an archive only this node's spool is read, and that has the jobs that ended well too.
  if (config.archive_dir.empty()) {
    why_no_accounting_ = "there is no archive";
    return;
  }
  auto listed = run_slurm_command(
      config, "sacct",
      {"--allocations", "--allusers", "--local", "--noheader", "--parsable2",
       "--starttime=" + format_time(start_of_span(filter)),
       "--endtime=" + format_time(filter.end.value_or(wall_time() + std::chrono::minutes(1))),
       "--format=JobIDRaw,UID,State,End,NodeList"},
      Deadline::after(kTimeForWeeksJobs));
  if (!listed) {
    why_no_accounting_ = split(listed.error().message, '\n').front();
    listed =
        run_slurm_command(config, "squeue",
                          {"--noheader", "--all", "--local", "--states=COMPLETED,FAILED,NODE_FAIL",
                           "--Format=JobID:|,UserID:|,State:|,EndTime:|,NodeList:"},
                          Deadline::after(kTimeForControllersJobs));
  }
  if (listed) take_list(*listed, filter);
}

void OutcomeReader::take_list(std::string_view text, const JobFilter& filter) {
  const Duration start = start_of_span(filter);
  while (!text.empty()) {
    auto line = take_field(text, '\n');
    const auto next = [&] { return trim(take_field(line, '|')); };
    const auto job = parse_integer<std::uint32_t>(next());
    const auto uid = parse_integer<std::int64_t>(next());
    const SlurmState state = parse_slurm_state(next());
    const std::chrono::seconds end(parse_integer<std::uint32_t>(next()).value_or(0));
    const bool has_failed = state == SlurmState::kFailed || state == SlurmState::kNodeFail;
    if (job && uid && (has_failed || state == SlurmState::kCompleted) && end >= start &&
        (!filter.end || end <= *filter.end))
      listed_[*job] = {*uid, std::string(next()), has_failed};
  }
}

void OutcomeReader::add(const Summary& summary) {
  const Blame blame = summary.verdict.blame;
  const auto listed = listed_.find(summary.job);
  const bool is_listed = listed != listed_.end() && listed->second.uid == summary.uid;
  if (is_listed && blame == Blame::kNone) return;
  if (is_listed) listed_.erase(listed);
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
  outcomes_.add(summary.job, *summary.uid, summary.nodes, has_failed);
}

JobOutcomes OutcomeReader::finish() {
  for (const auto& [job, ended] : listed_)
    outcomes_.add(job, ended.uid, expand_hostlist(ended.nodes), ended.has_failed);
  return std::move(outcomes_);
}

std::string OutcomeReader::describe_gap() const {
  if (left_out_ == 0 || has_accounting()) return "";
  return format(
      "The search for suspects leaves out {} of one node, since only slurmdbd knows those that "
      "ended well ({}).",
      count_of(left_out_, "failed job"), why_no_accounting_);
}

}  // namespace stepmortem
