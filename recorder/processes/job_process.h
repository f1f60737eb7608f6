// What the recorder keeps of a job's process, to unwind its stack after it has died.
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <set>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "recorder/perf/thread_sample.h"
#include "recorder/step/commands.h"

namespace stepmortem {

class WatchedStep;

using SharedFd = std::shared_ptr<UniqueFd>;

// A file that some process of a step has mapped as code.
struct MappedFile {
  std::string path;  // This is the path in that process's mounts.
  dev_t device = 0;
  std::uint64_t inode = 0;
  Duration first_mapped_at{};  // This is a wall time.
  bool copy_was_sought = false;
  UniqueFd copy;  // This is a file in our memory.
};

struct Mapping {
  std::uint64_t end = 0;
  std::uint64_t file_offset = 0;
  Duration mapped_at{};  // This is a wall time.
  std::shared_ptr<MappedFile> file;
};
using Mappings = std::map<std::uint64_t, Mapping>;  // The key is the start address.

// A descendant of a slurmstepd.
struct JobProcess {
  WatchedStep* step = nullptr;
  pid_t pid = 0;
  pid_t parent = 0;
  pid_t task = 0;  // Its ancestor that slurmstepd forked; 0 for slurmstepd itself.
  std::string name;
  std::set<pid_t> threads;
  std::shared_ptr<Mappings> mappings = std::make_shared<Mappings>();  // It is copied on write.
  std::optional<int> mpi_rank;
  std::optional<std::int64_t> stack_limit;  // It is in bytes, and empty if unlimited or unknown.
  std::optional<pid_t> own_pid;             // This is its pid in its own namespace.
  std::string mount_namespace;              // The namespace's name, when it was last read.
  Duration changed_at{};                    // It last mapped a file at this wall time.
  Duration loaded_at{};                     // It mapped its first file after fork or exec then.
  bool wants_visit = false;
  bool rank_was_sought = false;
  bool runs_slurms_code = false;  // It was forked from slurmstepd, with no exec since.
  bool is_in_exec = false;        // It has its new name, and has mapped nothing yet.

  bool is_shell = false;
  bool is_subshell = false;        // A shell forked it, and it has made no exec since.
  bool was_run_by_script = false;  // ProcessTable::is_command() was true when it was forked.
  Duration started_at{};           // This is a wall time.
  OutputFiles files;
  int wait_status = 0;

  std::shared_ptr<const SignalSample> handled;  // This signal went to a handler's own stack.
  std::shared_ptr<const SignalSample> counted;  // This crash's stack has not arrived yet.
  std::optional<Duration> killed_at;
  bool crashed = false;
  int childs_signal = 0;
  Duration child_crashed_at{};
};

}  // namespace stepmortem
