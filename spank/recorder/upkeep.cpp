#include "spank/recorder/upkeep.h"

#include "common/base/console.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/base/trusted_directory.h"
#include "common/events/archive_access.h"
#include "common/events/retention.h"
#include "common/events/spool.h"
#include "spank/recorder/archive/ship.h"
#include "spank/recorder/archive/sweep.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// A generous guess at what one step adds to the spool, to know when to measure it again.
constexpr std::uint64_t kBytesPerStep = std::uint64_t{64} << 10;
constexpr Duration kTrimForAgeEvery = 1h;
// Lets a job's other steps end too. A clean job waits longer, as its next step may be about to
// start.
constexpr Duration kTroubledDelay = 300ms;
constexpr Duration kCleanDelay = 2s;
constexpr Duration kLongestRetry = 30s;
constexpr Duration kArchiveTimeout = 30s;

}  // namespace

Upkeep::Upkeep(const Config& config, Helpers& helpers) : config_(config), helpers_(helpers) {
  for (const auto job : list_spooled_jobs(config).value_or({})) note_change(job, true);
  if (!config.archive_dir.empty()) check_archive();
}

// Or a mistake would show only with the first troubled job.
void Upkeep::check_archive() {
  const auto check = [this](int output) {
    const auto trusted =
        work_in_archive(config_, [this] { return check_trusted_directory(config_.archive_dir); });
    if (!trusted) write_all(output, trusted.error().message);
  };
  const auto report = [this](const std::string& output, const Result<void>& outcome) {
    report_problem(outcome ? output : outcome.error().message);
  };
  helpers_.submit({"archive", kArchiveTimeout, check, report});
}

void Upkeep::report_problem(const std::string& problem) {
  if (std::exchange(last_problem_, problem) == problem) return;
  complain(problem.empty() ? "the archive works again"
                           : "cannot archive, and will try again: " + problem);
}

void Upkeep::note_change(std::uint32_t job, bool troubled) {
  if (config_.archive_dir.empty()) return;
  unshipped_.insert(job);
  const Duration due = uptime() + std::max(troubled ? kTroubledDelay : kCleanDelay, retry_after_);
  ship_at_ = std::min(ship_at_.value_or(due), due);
}

void Upkeep::advance() {
  const bool may_be_full =
      measured_bytes_ + unmeasured_steps_ * kBytesPerStep > spool_trim_threshold(config_);
  const bool is_due = !trimmed_at_ || (unmeasured_steps_ > 0 &&
                                       (may_be_full || uptime() > *trimmed_at_ + kTrimForAgeEvery));
  if (is_due && !trimming_) trim_spool();
  if (ship_at_ && uptime() >= *ship_at_ && !shipping_) ship();
}

void Upkeep::add_waits(Waiting& waiting) const {
  if (!shipping_) waiting.until(ship_at_);
}

void Upkeep::trim_spool() {
  trimming_ = true;
  trimmed_at_ = uptime();
  unmeasured_steps_ = 0;
  const auto trim = [this](int output) {
    write_all(output, std::to_string(enforce_retention(config_)));
  };
  const auto note_size = [this](const std::string& output, const Result<void>& /*outcome*/) {
    trimming_ = false;
    measured_bytes_ = parse_integer<std::uint64_t>(output).value_or(0);
  };
  helpers_.submit({"spool", 5min, trim, note_size});
}

// The child says "JOB BYTES" for each job that it is done with, or else what went wrong.
void Upkeep::ship() {
  shipping_ = true;
  ship_at_.reset();
  const auto jobs = std::exchange(unshipped_, {});
  const auto copy = [this, jobs](int output) {
    for (const auto job : jobs) {
      const auto bytes = ship_job(config_, job);
      write_all(output, bytes ? format("{} {}\n", job, *bytes) : bytes.error().message + '\n');
    }
  };
  const auto take_stock = [this, left = jobs](const std::string& output,
                                              const Result<void>& outcome) mutable {
    shipping_ = false;
    const std::uint64_t shipped_before = shipped_since_sweep_;
    std::string problem = outcome ? "" : outcome.error().message;
    for (const auto line : split(output, '\n')) {
      const auto fields = words(line);
      const auto job = fields.size() == 2 ? parse_integer<std::uint32_t>(fields[0]) : std::nullopt;
      if (!job && !line.empty()) problem = line;
      if (!job) continue;
      left.erase(*job);
      shipped_since_sweep_ += parse_integer<std::uint64_t>(fields[1]).value_or(0);
    }
    // A round with nothing to copy has not tried the archive.
    if (!problem.empty() || shipped_since_sweep_ > shipped_before) report_problem(problem);
    retry_after_ =
        left.empty() ? Duration() : std::clamp<Duration>(retry_after_ * 2, 1s, kLongestRetry);
    for (const auto job : left) note_change(job, true);
    if (left.empty()) sweep(shipped_since_sweep_ > config_.archive_max_bytes / 8);
  };
  helpers_.submit({"archive", kArchiveTimeout, copy, take_stock});
}

void Upkeep::sweep(bool at_once) {
  if (sweeping_ || (!at_once && swept_at_ && uptime() < *swept_at_ + kSweepInterval)) return;
  sweeping_ = true;
  swept_at_ = uptime();
  shipped_since_sweep_ = 0;
  const auto remove_old = [this, at_once](int output) {
    if (const auto done = sweep_archive(config_, at_once); !done)
      write_all(output, done.error().message);
  };
  const auto report = [this](const std::string& output, const Result<void>& outcome) {
    sweeping_ = false;
    if (!outcome || !output.empty()) {
      complain("cannot trim the archive: " + (outcome ? output : outcome.error().message));
    }
    if (shipped_since_sweep_ > config_.archive_max_bytes / 8) sweep(true);
  };
  helpers_.submit({"sweep", kSweepInterval, remove_old, report});
}

}  // namespace stepmortem
