// A summary is all that is known about one job. Every command that prints a job starts from it.
#pragma once

#include "cli/record/collector.h"
#include "cli/record/crashes.h"
#include "cli/summary/output_ends.h"
#include "cli/summary/particulars.h"
#include "cli/summary/verdict_wording.h"

namespace stepmortem {

struct Summary {
  std::uint32_t job = 0;
  std::optional<std::int64_t> uid;
  std::string user;
  std::string name;
  std::optional<std::int64_t> array_job, array_task;
  SlurmState slurm_state = SlurmState::kUnknown;  // This is the state of its last run.
  std::string slurm_state_name;                   // For SlurmState::kOther, only this says which.
  std::string stderr_path, stdout_path;  // These are set if the job failed and wrote to files.
  std::vector<OutputEnd> output_ends;
  bool more_to_come = false;
  bool is_for_owner = false;
  std::string alias;  // This is "42_7" for an array's task, or "42+1" for a component.
  // This is the worst state of its steps, unless the job completed.
  StepState state = StepState::kCompleted;
  Duration started{};
  Duration last_seen{};
  Duration clock_skew{};
  std::set<std::string> nodes;         // Its steps ran on these.
  std::set<std::string> clean_nodes;   // These sent only a node.clean event.
  std::set<std::string> silent_nodes;  // These ran a step of which no event arrived.
  Verdict verdict;
  std::vector<JobFinding> findings;
  std::vector<Crash> crashes;
  JobStacks stacks;  // These were taken when Slurm ended the job.
  std::vector<Step> steps;
  std::vector<std::string> notes;  // These say what was lost, cut or not seen.
  std::set<std::string> cuts;      // These keys of CollectedJob::cuts are about this job.
  bool has_slurms_answer = false;  // CollectedJob::slurm is about this job, and was needed.
  std::optional<event::JobState> later_job;  // Slurm has since given the id to this job.
  bool has_record = true;                    // If not, all comes from Slurm and the job's output.
  // Only `show` sets these two.
  std::optional<Particulars> particulars;
  std::vector<Component> components;  // The summary itself is that of one of them.
};

struct Viewpoint {
  Duration clock_skew{};
  std::string step;  // If it is set, all other steps are left out.
};

// This is a pure function of its arguments. It returns one summary for each job that has had the
// events' id, oldest first. A job that no node recorded gets one only if Slurm's answer alone gives
// the cause.
std::vector<Summary> summarize(CollectedJob collected, const Viewpoint& view);

}  // namespace stepmortem
