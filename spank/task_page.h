// What only a forked task can see, in memory that it shares with slurmstepd until it execs.
#pragma once

#include <atomic>
#include <cstdint>

namespace stepmortem {

struct TaskPage {
  // Each task calls this, and may not allocate, log or wait. Only the first with an output file
  // counts.
  void note_output_files();

  struct OutputFile {
    std::int64_t size = 0;
    char path[1024] = {};  // Empty unless it is a regular file.
  };

  std::atomic<int> restart_count{-1};
  std::atomic<bool> claimed{false};
  OutputFile standard_error, standard_output;
};

}  // namespace stepmortem
