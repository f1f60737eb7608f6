// What the recorder keeps of a job's process, to unwind its stack after it has died.
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <set>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "recorder/perf/thread_sample.h"

namespace stepmortem {

class WatchedStep;

using SharedFd = std::shared_ptr<UniqueFd>;

// A file that some process of a step has mapped as code.
struct MappedFile {
  std::string path;  // As that process sees it.
  dev_t device = 0;
  std::uint64_t inode = 0;
  Duration first_mapped_at{};  // On the wall clock.
  bool copy_was_sought = false;
  UniqueFd copy;  // In our memory.
};

struct Mapping {
  std::uint64_t end = 0;
  std::uint64_t file_offset = 0;
  Duration mapped_at{};  // On the wall clock.
  std::shared_ptr<MappedFile> file;
};
using Mappings = std::map<std::uint64_t, Mapping>;  // By start.

// A descendant of a slurmstepd.
struct JobProcess {
  WatchedStep* step = nullptr;
  pid_t pid = 0;
  pid_t parent = 0;
  pid_t task = 0;  // Its ancestor that slurmstepd forked; 0 for slurmstepd itself.
  std::string name;
  std::set<pid_t> threads;
  std::shared_ptr<Mappings> mappings = std::make_shared<Mappings>();  // Copied when changed.
  std::optional<int> mpi_rank;
  std::optional<std::int64_t> stack_limit;  // In bytes. Empty if there is none, or it is not known.
  std::optional<pid_t> own_pid;             // In its own pid namespace.
  std::string mount_namespace;              // Its name, when last seen.
  Duration changed_at{};                    // When it last mapped a file, on the wall clock.
  Duration loaded_at{};                     // The same for the first file since its fork or exec.
  bool wants_visit = false;
  bool rank_was_sought = false;
  bool runs_slurms_code = false;  // Since slurmstepd, there has been no exec.
  bool is_in_exec = false;        // It has its new name, and has mapped nothing yet.

  std::shared_ptr<const SignalSample> handled;  // The last that went to a handler's own stack.
  std::shared_ptr<const SignalSample> counted;  // A crash whose stack has not arrived.
  std::optional<Duration> killed_at;
  bool crashed = false;
  int childs_signal = 0;
  Duration child_crashed_at{};
};

}  // namespace stepmortem
