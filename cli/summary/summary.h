// All that is known of one job. Every command that prints a job starts from this.
#pragma once

#include "cli/record/collector.h"
#include "cli/record/crashes.h"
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
  std::string stderr_path, stdout_path;           // If it failed, and they are files.
  bool more_to_come = false;
  bool is_for_owner = false;
  std::string alias;  // "42_7" or "42+1", for a part of an array or heterogeneous job.
  StepState state = StepState::kCompleted;  // The worst of its steps', unless the job completed.
  Duration started{};
  Duration last_seen{};
  Duration clock_skew{};
  std::set<std::string> nodes;         // All that its steps ran on.
  std::set<std::string> clean_nodes;   // That sent only word that they saw no trouble.
  std::set<std::string> silent_nodes;  // That ran a step of which nothing arrived.
  Verdict verdict;
  std::vector<JobFinding> findings;
  std::vector<Crash> crashes;
  JobStacks stacks;  // When Slurm ended it.
  std::vector<Step> steps;
  std::vector<std::string> notes;  // What was lost, cut or not seen.
  std::set<std::string> cuts;      // The keys in CollectedJob::cuts of those that are this job's.
  bool has_slurms_answer = false;  // That in CollectedJob is about this job, and was needed.
  std::optional<event::JobState> later_job;  // That has since been given the id.
};

struct Viewpoint {
  Duration clock_skew{};
  std::string step;  // If given, all other steps are left out.
};

// A pure function of its arguments. There is one summary for each job that has had the events' id,
// oldest first. A job of which no node has a record has one if Slurm's answer alone gives the
// cause.
std::vector<Summary> summarize(CollectedJob collected, const Viewpoint& view);

}  // namespace stepmortem
