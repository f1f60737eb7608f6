#include "recorder/archive/upkeep.h"

#include <algorithm>

#include "common/base/console.h"
#include "common/config/folders.h"
#include "common/events/retention.h"
#include "common/events/spool.h"
#include "recorder/archive/ship_report.h"
#include "recorder/archive/sweep.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// A generous guess at what one step adds to the spool, to know when to measure it again.
constexpr std::uint64_t kBytesPerStep = std::uint64_t{64} << 10;
constexpr Duration kTrimForAgeEvery = 1h;
// The delay lets a job's other steps end too. A clean job waits longer, as its next step may be
// about to start.
constexpr Duration kTroubledDelay = 300ms;
constexpr Duration kCleanDelay = 2s;
constexpr Duration kLongestRetry = 30s;
constexpr Duration kArchiveTimeout = 30s;

}  // namespace

Upkeep::Upkeep(const Config& config, Helpers& helpers) : config_(config), helpers_(helpers) {
  if (config.archive_dir.empty()) return;
  mount_point_ = recall_archive_mount(config);
  note_all_spooled_jobs();
  note_report();
  // Without this empty round, a wrong ArchiveDir would show only with the first troubled job.
  if (unarchived_.empty()) ship_after(Duration());
}

void Upkeep::note_all_spooled_jobs() {
  for (const auto job : list_spooled_jobs(config_).value_or({})) note_change(job, true);
}

void Upkeep::report_problem(const std::string& problem) {
  if (std::exchange(last_problem_, problem) == problem) return;
  complain(problem.empty() ? "the archive works again"
                           : "cannot archive, and will try again: " + problem);
}

void Upkeep::note_change(std::uint32_t job, bool troubled) {
  if (config_.archive_dir.empty()) return;
  if (queued_.insert(job).second) unarchived_.push_back(job);
  ship_after(std::max(troubled ? kTroubledDelay : kCleanDelay, retry_after_));
}

void Upkeep::ship_after(Duration delay) {
  const Duration due = uptime() + delay;
  ship_at_ = std::min(ship_at_.value_or(due), due);
}

void Upkeep::advance() {
  const bool may_be_full =
      measured_bytes_ + unmeasured_steps_ * kBytesPerStep > spool_trim_threshold(config_);
  const bool is_due = !trimmed_at_ || (unmeasured_steps_ > 0 &&
                                       (may_be_full || uptime() > *trimmed_at_ + kTrimForAgeEvery));
  if (is_due && !trimming_) trim_spool();
  if (awaits_mount_ && mount_changes_.take()) ship_after(kTroubledDelay);
  if (ship_at_ && uptime() >= *ship_at_ && !shipping_) ship();
  if (has_new_report_ && !shipping_report_) ship_node_report();
}

void Upkeep::add_waits(Waiting& waiting) const {
  if (!shipping_) waiting.until(ship_at_);
  if (awaits_mount_) mount_changes_.add_waits(waiting);
}

void Upkeep::trim_spool() {
  trimming_ = true;
  trimmed_at_ = uptime();
  unmeasured_steps_ = 0;
  const auto trim = [this] { return enforce_retention(config_); };
  const auto note_size = [this](const Result<Trimmed>& trimmed) {
    trimming_ = false;
    measured_bytes_ = trimmed ? trimmed->bytes : 0;
    for (const auto& line : trimmed.value_or({}).log) complain(line);
  };
  helpers_.submit(question("spool", 5min, as_root<Trimmed>(trim), note_size));
}

void Upkeep::ship() {
  shipping_ = true;
  ship_at_.reset();
  queued_.clear();
  const auto jobs = std::exchange(unarchived_, {});
  const auto copy = [this, jobs](const Reply<ArchiveRound>& reply) {
    run_archive_round(config_, jobs, mount_point_, reply);
  };
  const auto then = [this, jobs](const std::string& output, const Result<void>& outcome) {
    shipping_ = false;
    std::string problem;
    const ArchiveRound round = sum_up_round(output, problem);
    handle_round(jobs, round, outcome ? problem : outcome.error().message);
  };
  helpers_.submit({"archive", kArchiveTimeout, as_root_and_archive_user<ArchiveRound>(copy), then});
}

void Upkeep::handle_round(const std::deque<std::uint32_t>& jobs, const ArchiveRound& round,
                          const std::string& problem) {
  // Jobs that got no turn go first, then those that came meanwhile, then those that need another.
  for (auto job = jobs.rbegin(); job != jobs.rend(); ++job) {
    if (round.begun.count(*job) == 0 && queued_.insert(*job).second) unarchived_.push_front(*job);
  }
  for (const auto job : round.begun) {
    if (round.finished.count(job) == 0 && queued_.insert(job).second) unarchived_.push_back(job);
  }
  // A round with nothing to copy has not tried to write.
  if (!problem.empty() || round.bytes > 0) report_problem(problem);
  const bool made_progress = problem.empty() || round.bytes > 0;
  retry_after_ =
      made_progress ? Duration() : std::clamp<Duration>(retry_after_ * 2, 1s, kLongestRetry);
  if (!round.mount_point.empty()) note_mount(round);
  const bool is_behind = round.finished.size() < jobs.size();
  if (is_behind) ship_after(retry_after_);
  shipped_since_sweep_ += round.bytes;
  if (made_progress && !jobs.empty()) sweep(shipped_since_sweep_ > config_.archive_max_bytes / 8);
}

void Upkeep::note_mount(const ArchiveRound& round) {
  const auto before = std::exchange(mount_point_, round.mount_point);
  if (!before.empty() && before != mount_point_) {
    complain(format("ArchiveDir was on {} and is now on {}; copying the spool's jobs again", before,
                    mount_point_));
    note_all_spooled_jobs();
  }
  // A folder on this node's own disk may be a mount point that is not in /etc/fstab.
  awaits_mount_ = round.is_local && (awaits_mount_ || !round.finished.empty());
}

// A copy that fails is not retried, since the health check reports again within a few runs.
void Upkeep::ship_node_report() {
  has_new_report_ = false;
  shipping_report_ = true;
  const auto copy = [this] { return ship_report(config_, mount_point_, history_checksum_); };
  const auto then = [this](const Result<std::string>& sum) {
    shipping_report_ = false;
    history_checksum_ = sum.value_or("");
    if (!sum || unarchived_.empty()) report_problem(sum ? "" : sum.error().message);
  };
  helpers_.submit(
      question("archive", kArchiveTimeout, as_root_and_archive_user<std::string>(copy), then));
}

void Upkeep::sweep(bool at_once) {
  if (sweeping_ || (!at_once && swept_at_ && uptime() < *swept_at_ + kSweepInterval)) return;
  sweeping_ = true;
  swept_at_ = uptime();
  shipped_since_sweep_ = 0;
  const auto remove_old = [this, at_once] { return sweep_archive(config_, mount_point_, at_once); };
  const auto report = [this](const Result<std::vector<std::string>>& log) {
    sweeping_ = false;
    if (!log) complain("cannot trim the archive: " + log.error().message);
    for (const auto& line : log.value_or({})) complain(line);
    if (shipped_since_sweep_ > config_.archive_max_bytes / 8) sweep(true);
  };
  helpers_.submit(question("sweep", kSweepInterval,
                           as_root_and_archive_user<std::vector<std::string>>(remove_old), report));
}

}  // namespace stepmortem
