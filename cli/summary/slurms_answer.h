// Joins what Slurm tells a reader to a job's record. Slurm knows only the latest job of an id, and
// reuses ids after a cold start.
#pragma once

#include "cli/summary/summary.h"

namespace stepmortem {

// Whether a step's end is missing, on a node that has sent something or on one that has not.
bool lacks_a_node(const std::vector<NodeStep>& node_steps);
// Whether the answer says more of the job's end than the record does.
bool adds_to_record(const event::JobState& reported, const std::vector<NodeStep>& node_steps);

// Whether Slurm's job was submitted after the summary's had run.
bool is_later_job(const event::JobState& reported, const Summary& summary);
bool is_same_job(const event::JobState& reported, const Summary& summary);

// As if the last run's batch step, or else its first step, had recorded it.
void add_slurms_answer(const event::JobState& reported, std::vector<Step>& steps);

}  // namespace stepmortem
