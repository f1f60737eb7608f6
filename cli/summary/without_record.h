// Sums up a job of which no node's record can be had, from Slurm's account and the job's output.
//
// The verdict's own rules find the cause. But a dead port or GPU can lie behind any exception, time
// limit or exit status, and only a node would have seen it. So their blame is withheld.
#pragma once

#include <string>
#include <vector>

#include "cli/record/slurm_job.h"
#include "cli/summary/summary.h"

namespace stepmortem {

constexpr const char* kNoNodeWasWatching =
    "No node was watching, or its record cannot be read here, so a fault of the cluster would not "
    "show.";

// What the command itself has read of a job's output files.
struct ReadOutput {
  std::string stderr_path, stdout_path;
  std::vector<event::Log> logs;
  std::vector<std::string> notes;
  bool is_whole = true;  // No file was missing, unreadable or another job's too.

  template <typename Key>
  void keys(Key& key) {
    key("stderr", stderr_path);
    key("stdout", stdout_path);
    key("logs", logs);
    key("notes", notes);
    key("whole", is_whole);
  }
};

struct UnrecordedView {
  std::string step;  // If it is set, all other steps are left out.
  bool is_for_owner = false;
  // The archive was read, and would by now have the job if any node had seen trouble.
  bool archive_vouches = false;
  Duration now{};
};

// This is a pure function of its arguments.
Summary summarize_from_slurm(const SlurmJob& job, const ReadOutput& output,
                             const UnrecordedView& view);

}  // namespace stepmortem
