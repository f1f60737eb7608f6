// What squeue and sacct say about a job. Unlike event::JobState it has the user's command and
// folder, so it never becomes an event, and thus never reaches a bundle or sacct's comment.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/events/recorder_events.h"

namespace stepmortem {

struct SlurmStep {
  std::string name;  // "0" or "batch".
  std::string program;
  std::string nodes;
  SlurmState state = SlurmState::kUnknown;
  int wait_status = 0;
  Duration ended{};
};

// When a run of a job ended, and which nodes that set free.
struct Preemption {
  Duration time{};
  std::string nodes;
};

struct SlurmJob : event::JobState {
  Duration started() const { return std::chrono::seconds(start_seconds.value_or(0)); }
  // For a job that has not ended, Slurm's end time is only the one that it expects.
  Duration ended_or(Duration now) const {
    return has_finished(state()) && end_seconds ? std::chrono::seconds(*end_seconds) : now;
  }
  // A job that was cancelled while it was pending has a start time, but no node.
  bool has_begun() const { return !nodes.empty() && state() != SlurmState::kPending; }
  bool is_array_task() const { return contains(alias, "_"); }
  bool is_component() const { return contains(alias, "+"); }
  // Only the first component of a heterogeneous job runs the script.
  bool runs_script() const { return is_batch && (!is_component() || ends_with(alias, "+0")); }
  std::string shown_id() const { return alias.empty() ? std::to_string(id) : alias; }

  std::uint32_t id = 0;
  std::string alias;  // "42_7", "42_[8-99]" for the tasks that still wait, "42+1", or empty.
  std::string user;
  std::int64_t gid = 0;
  bool is_batch = false;
  bool has_run_before = false;
  bool is_in_queue = false;  // The controller still knows it.
  std::string batch_host;
  int wait_status = 0;
  std::optional<Duration> time_limit;
  // Both are in bytes, and are sums over all nodes.
  std::optional<std::int64_t> memory_asked, memory_used;
  std::string folder, command, submit_line;
  // These are as --output and --error gave them. They are empty for Slurm's default, and missing if
  // Slurm does not say.
  std::optional<std::string> output_pattern, error_pattern;
  std::string dependency;  // For example, "afterok:41(failed)".
  // Only slurmdbd knows the rest, apart from a preemption that has ended the job for good.
  std::optional<std::int64_t> cancelled_by;
  std::optional<Preemption> preemption;
  std::vector<SlurmStep> steps;
};

}  // namespace stepmortem
