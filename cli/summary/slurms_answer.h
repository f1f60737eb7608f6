// Joins Slurm's answer about a job id to the recorded job. That needs care, because Slurm answers
// for the latest job with the id, and reuses ids after a cold start.
#pragma once

#include "cli/summary/summary.h"

namespace stepmortem {

// Returns whether a step's end is missing on some node, even on one that has sent nothing at all.
bool lacks_a_node(const std::vector<NodeStep>& node_steps);
// Returns whether the answer says more about the job's end than the record does.
bool adds_to_record(const event::JobState& reported, const std::vector<NodeStep>& node_steps);

// Returns whether Slurm's job was submitted after the summary's job had run.
bool is_later_job(const event::JobState& reported, const Summary& summary);
bool is_same_job(const event::JobState& reported, const Summary& summary);

// Adds the answer as if the last run's batch step, or else its first step, had recorded it.
void add_slurms_answer(const event::JobState& reported, std::vector<Step>& steps);

}  // namespace stepmortem
