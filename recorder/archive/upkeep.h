// Decides when the spool is trimmed and copied to the archive. With nothing new it sets no timer.
#pragma once

#include <deque>
#include <set>

#include "common/config/config.h"
#include "recorder/archive/mount.h"
#include "recorder/archive/round.h"
#include "recorder/loop/helpers.h"

namespace stepmortem {

class Upkeep {
 public:
  Upkeep(const Config& config, Helpers& helpers);
  // Call it when a job's record has grown. A troubled job is copied sooner.
  void note_change(std::uint32_t job, bool troubled);
  // Call it when the health check has a report for the archive.
  void note_report() { has_new_report_ = !config_.archive_dir.empty(); }
  void note_finished_step() { ++unmeasured_steps_; }
  void advance();
  void add_waits(Waiting& waiting) const;

 private:
  void trim_spool();
  void ship_after(Duration delay);
  void note_all_spooled_jobs();
  // Logs the problem if it differs from the last. An empty string means that the archive works.
  void report_problem(const std::string& problem);
  void ship();
  void handle_round(const std::deque<std::uint32_t>& jobs, const ArchiveRound& round,
                    const std::string& problem);
  void note_mount(const ArchiveRound& round);
  void sweep(bool at_once);
  void ship_node_report();

  const Config& config_;
  Helpers& helpers_;

  bool trimming_ = false;
  std::optional<Duration> trimmed_at_;
  std::uint64_t measured_bytes_ = 0;
  std::uint64_t unmeasured_steps_ = 0;

  std::deque<std::uint32_t> unarchived_;  // The next to be copied is first.
  std::set<std::uint32_t> queued_;        // This holds the same jobs.
  std::string mount_point_;               // Where the archive was last found.
  MountChanges mount_changes_;
  bool awaits_mount_ = false;
  std::optional<Duration> ship_at_;
  bool shipping_ = false;
  Duration retry_after_{};
  std::string last_problem_;

  bool has_new_report_ = false;
  bool shipping_report_ = false;
  std::string history_checksum_;

  bool sweeping_ = false;
  std::optional<Duration> swept_at_;
  std::uint64_t shipped_since_sweep_ = 0;
};

}  // namespace stepmortem
