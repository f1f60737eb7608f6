// What the recorder and the health check learn about a step from the plugin's file.
#pragma once

#include <map>

#include "common/base/process.h"
#include "common/config/config.h"
#include "common/events/event.h"

namespace stepmortem {

struct RecordedTask {
  int rank = 0;
  std::int64_t start_ticks = -1;
  std::optional<int> wait_status;
};

// What the plugin has written of one step so far.
struct RecordedStep {
  EventOrigin origin;  // origin.step is empty if the file has no event.
  std::optional<int> restart;
  std::optional<uid_t> uid;
  gid_t gid = 0;
  std::string program;
  pid_t slurmstepd = 0;
  pid_t session = 0;
  std::string cgroup;
  std::pair<std::int64_t, std::int64_t> array_task;  // The array's id, or 0, and the task's index.
  int node_index = 0;
  int node_count = 1;
  std::string step_nodes, job_nodes, gpus;
  Duration started{};
  std::string mode;                     // The value of --stepmortem.
  std::map<pid_t, RecordedTask> tasks;  // By pid.
  bool running = true;
  bool ended = false;
  bool ended_well = false;
  bool failed_before_user_init = false;
};

RecordedStep read_recorded_step(const Config& config, const std::string& path);

// Returns the cgroup of the first of these steps that contains the process, or "".
std::string find_step_cgroup(pid_t pid, const std::vector<RecordedStep>& steps);

// Works out which step each process belongs to, by task, cgroup, session and ancestry. `owners`
// maps a pid to an index into `steps`, and may already have entries.
void attribute_processes(const std::vector<ProcessStatus>& processes,
                         const std::vector<RecordedStep>& steps,
                         std::map<pid_t, std::size_t>& owners);

}  // namespace stepmortem
