// Catches up with a step's processes after a restart of the recorder, or after lost records.
#pragma once

#include <vector>

#include "recorder/processes/process_table.h"
#include "recorder/step/watched_step.h"

namespace stepmortem {

struct ScannedProcess {
  std::size_t step = 0;  // An index into the scanned steps.
  pid_t pid = 0, parent = 0, task = 0;
  std::string name;
  std::vector<std::string> mappings;
  std::set<pid_t> threads;

  template <typename Key>
  void keys(Key& key) {
    key("step", step);
    key("pid", pid);
    key("parent", parent);
    key("task", task);
    key("name", name);
    key("mappings", mappings);
    key("threads", threads);
  }
};
using Scan = std::vector<ScannedProcess>;

// Finds the steps' processes in /proc, for when perf has not reported them all. Reading about a
// process can hang with it, so call this in a child.
Scan scan_processes(const std::vector<StepPointer>& steps);

// Enters what the scan found, and returns those pids.
std::set<pid_t> enter_scanned_processes(const Scan& scan, const std::vector<StepPointer>& steps,
                                        ProcessTable& table);

}  // namespace stepmortem
