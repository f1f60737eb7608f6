// Takes from living processes what their crash will need and what may be gone by then: their MPI
// rank, and copies of their files.
#pragma once

#include "recorder/loop/helpers.h"
#include "recorder/processes/file_copies.h"
#include "recorder/processes/process_table.h"

namespace stepmortem {

class ProcessVisitor {
 public:
  ProcessVisitor(ProcessTable& table, Helpers& helpers) : table_(table), helpers_(helpers) {}
  // Returns whether some process still waits for a visit.
  bool visit_new_processes();
  void forget(const WatchedStep& step) { budget_.close(&step); }

 private:
  struct WantedFile {
    std::shared_ptr<MappedFile> file;
    const WatchedStep* step;  // It is only compared, and may be gone.
    uid_t owner;
  };
  struct Round {
    Duration planned_at = wall_time();
    std::vector<pid_t> processes;
    std::vector<WantedFile> files;
  };
  struct FoundRank {
    pid_t pid = 0;
    int rank = 0;

    template <typename Key>
    void keys(Key& key) {
      key("pid", pid);
      key("rank", rank);
    }
  };
  void plan_visit(JobProcess& process, Round& round);
  static void visit(const Round& round, CopyBudget budget, int sender,
                    const Reply<FoundRank>& reply);
  void take_results(const Round& round, int receiver, std::string output);

  ProcessTable& table_;
  Helpers& helpers_;
  CopyBudget budget_;
  bool visiting_ = false;
};

}  // namespace stepmortem
