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
  void note_change(std::uint32_t job, bool troubled);
  // The health check has a report for the archive.
  void note_report() { owes_report_ = !config_.archive_dir.empty(); }
  void note_finished_step() { ++unmeasured_steps_; }
  void advance();
  void add_waits(Waiting& waiting) const;

 private:
  void trim_spool();
  void ship_after(Duration delay);
  void note_all_spooled_jobs();
  // Says only changes. An empty one is none.
  void report_problem(const std::string& problem);
  void ship();
  void take_stock(const std::deque<std::uint32_t>& jobs, const ArchiveRound& round);
  void note_mount(const ArchiveRound& round);
  void sweep(bool at_once);
  void ship_node_report();

  const Config& config_;
  Helpers& helpers_;

  bool trimming_ = false;
  std::optional<Duration> trimmed_at_;
  std::uint64_t measured_bytes_ = 0;
  std::uint64_t unmeasured_steps_ = 0;

  std::deque<std::uint32_t> unshipped_;  // In the order of their turns.
  std::set<std::uint32_t> queued_;       // The same jobs.
  std::string mount_point_;              // Of the archive, when it was last there.
  MountChanges mount_changes_;
  bool awaits_mount_ = false;
  std::optional<Duration> ship_at_;
  bool shipping_ = false;
  Duration retry_after_{};
  std::string last_problem_;

  bool owes_report_ = false;
  bool shipping_report_ = false;
  std::string history_mark_;

  bool sweeping_ = false;
  std::optional<Duration> swept_at_;
  std::uint64_t shipped_since_sweep_ = 0;
};

}  // namespace stepmortem
