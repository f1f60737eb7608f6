// Keeps how the commands of a step's script ended, and to which files they wrote. A script that
// ends in `echo done` hides both from Slurm.
#pragma once

#include <sys/types.h>

#include <deque>

#include "common/events/command_events.h"

namespace stepmortem {

// The file behind a process's standard output or error. The path is empty for anything else.
struct OpenFile {
  std::string path;
  bool is_appended_to = false;
};
struct OutputFiles {
  OpenFile out, error;
  bool were_seen = false;  // If it is false, these are only the files of the process's parent.
  std::string folder;      // Its shell was in this folder when that was last seen.
};

struct Command {
  pid_t pid = 0;
  std::string program;
  bool is_shell = false;
  bool is_task = false;  // Slurm reports the failure of a task itself.
  Duration started{}, ended{};
  std::optional<int> wait_status = 0;  // It is empty if the command still runs.
  OutputFiles files;
};

class Commands {
 public:
  // The status of a process that failed arrives some time after its exit. Until then it counts as
  // having succeeded.
  void add(Command command) { latest_.push_back(std::move(command)); }
  // Returns whether it knows the process.
  bool set_wait_status(pid_t pid, int status);
  // Call it once all statuses so far have been set. It forgets what can no longer matter.
  void trim();

  event::StepCommands describe() const;
  // Returns the command whose failure most likely ended the step's work.
  std::optional<Command> find_failure() const;

 private:
  struct Outcome {
    void add(const Command& command);
    bool is_unrecovered(const Command& failure) const;

    std::vector<Command> failed;
    std::optional<Duration> success_started, success_ended;
  };
  Outcome outcome() const;

  std::deque<Command> latest_;
  Outcome earlier_;
};

}  // namespace stepmortem
