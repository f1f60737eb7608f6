#pragma once

#include "spank/recorder/helpers.h"
#include "spank/recorder/stacks/process_table.h"

namespace stepmortem {

// Takes from living processes what their crash will need and what dies with them: their MPI rank,
// their mount namespace, and a hold on their files.
class ProcessVisitor {
 public:
  ProcessVisitor(ProcessTable& table, Helpers& helpers);
  // Cannot block, so it is done at each exec.
  void hold_mount_namespace(JobProcess& process);
  // Returns whether some process still waits for a visit.
  bool visit_new_processes();

 private:
  struct Hold {
    std::string link;  // In /proc/PID/map_files.
    std::shared_ptr<MappedFile> file;
  };
  struct Round {
    std::vector<pid_t> processes;
    std::vector<Hold> holds;
  };
  void plan_visit(JobProcess& process, Round& round);
  void take_results(const Round& round, int socket, std::string_view output);

  ProcessTable& table_;
  Helpers& helpers_;
  // The recorder's and process 1's, which differ only in what systemd has made read-only.
  std::set<std::optional<std::string>> home_namespaces_;
  bool visiting_ = false;
};

}  // namespace stepmortem
