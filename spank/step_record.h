// Writes the events of the one step that this slurmstepd runs. Problems go to log_once.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/process.h"
#include "common/config/config.h"
#include "common/events/event_writer.h"
#include "spank/signal_safe/recorder_link.h"
#include "spank/spank.h"
#include "spank/task_page.h"
#include "spank/user_notices.h"

namespace stepmortem {

class StepRecord {
 public:
  // slurm_spank_init calls this. It returns null if nothing can be recorded. It opens all that
  // later hooks need, because some of them run with dropped privileges, inside the job's mount
  // namespace, or under contain_spank in a child that shares our memory but has its own
  // descriptors.
  static std::unique_ptr<StepRecord> start(spank_t spank,
                                           const std::vector<std::string_view>& arguments);
  explicit StepRecord(EventOrigin origin);

  // This is false in the processes that slurmstepd forks.
  bool in_slurmstepd() const;

  void set_mode(std::string_view mode) { mode_ = mode; }
  void note_user_init() { reached_user_init_ = true; }
  void record_task_start(spank_t spank);
  // This runs in the forked task, where nothing may allocate, log or wait.
  void record_from_task(spank_t spank);
  void record_task_exit(spank_t spank);
  // The exit hook calls this, and so does the process's exit. Only the first call counts.
  void record_end(bool by_exit_hook);

 private:
  template <typename Body>
  void write(const Body& body);

  void copy_latest_snapshot(const Config& config);
  bool notify_recorder_of_start(const Config& config);

  const pid_t pid_;
  EventWriter writer_;
  RecorderLink recorder_;
  UserNotices notices_{recorder_, writer_};
  TaskPage* task_page_ = make_shared_with_children<TaskPage>();  // This is never freed.
  std::string_view mode_;
  std::unique_ptr<char[]> buffer_;
  std::string open_marker_;
  bool expects_recorder_ = false;
  bool reached_user_init_ = false;
  bool launched_ = false;
  bool failed_ = false;
  bool ended_ = false;
};

}  // namespace stepmortem
