#include "recorder/archive/sweep.h"

#include <unistd.h>

#include <filesystem>

#include "common/base/files.h"
#include "common/base/trusted_directory.h"
#include "common/events/archive_access.h"
#include "common/events/archive_layout.h"
#include "common/events/removal_mark.h"
#include "common/events/retention.h"
#include "recorder/archive/holdings.h"
#include "recorder/archive/limits.h"
#include "recorder/archive/writing.h"

namespace stepmortem {
namespace {

// Making a directory is the one step that every shared file system lets only one node win.
bool win_this_turn(const Config& config, Duration now) {
  const auto turns = archived::folder(config, "sweeps");
  const auto turn = std::to_string(now / kSweepInterval);
  mkdir(turns.c_str(), 0750);
  if (mkdir(format("{}/{}", turns, turn).c_str(), 0750) != 0) return false;
  for (const auto& name : list_directory(turns).value_or({})) {
    if (name != turn) rmdir(format("{}/{}", turns, name).c_str());
  }
  return true;
}

// Other nodes may sweep meanwhile, in the same order. So a job is taken off the total at the size
// at which it was counted, even if it has gone since: or each would remove the excess anew.
class Sweeper {
 public:
  Sweeper(const Config& config, const ArchiveLimits& limits)
      : config_(config),
        limits_(limits),
        oldest_(std::max(limits.now - limits.max_age, Duration())),
        first_kept_(archived::index_slot(oldest_)),
        holdings_(list_holdings(config, limits.now)) {}

  std::vector<std::string> sweep() {
    // What nobody else has confirmed holds only for the node's own files.
    erase_if(holdings_.jobs, [this](const HeldJob& job) {
      return limits_.is_from_one_node && !job.usage.writer.empty() &&
             job.usage.writer != split(config_.node, '.').front();
    });
    remove_old_marks();
    erase_if(holdings_.jobs, [this](const HeldJob& job) { return remove_if_old(job); });
    for (const auto& job : holdings_.jobs) bytes_ += job.usage.bytes;
    // The margin leaves room for what is written until the next sweep.
    if (bytes_ > limits_.max_bytes / 4 * 3) {
      for (const bool clean : {true, false}) make_room(clean);
    }
    remove_aliases_of_removed_jobs();
    return log_.lines("from the archive ");
  }

 private:
  void remove_old_marks() {
    for (const auto& entry : holdings_.removal_marks) {
      if (entry.slot >= first_kept_) continue;
      const auto job = parse_integer<std::uint32_t>(split(entry.name, '.')[0]).value_or(0);
      const auto path = archived::removal_mark(config_, job);
      const auto mark = read_removal_mark(path, job, config_.node);
      if (mark && mark->time < oldest_ + kSweepInterval) remove_with_empty_parents(path);
      remove_entry(entry);
    }
  }

  // A job's age goes by its files, since its slot in the index rests on one node's clock. A new job
  // may have an entry and no files yet.
  bool remove_if_old(const HeldJob& job) {
    if (job.usage.newest == Duration() && job.entries.back().slot >= first_kept_) return false;
    if (job.usage.newest >= oldest_ || measure_job(config_, job.id).newest >= oldest_) return false;
    remove_job(job, event::CutBy::kArchiveAge);
    return true;
  }

  void make_room(bool clean) {
    auto jobs = pointers_to(holdings_.jobs);
    erase_if(jobs, [&](const HeldJob* job) {
      return (job->usage.records == 0) != clean || job->usage.bytes == 0;
    });
    const auto uid_and_bytes = [](auto* job) {
      return std::pair(job->usage.uid, job->usage.bytes);
    };
    const std::uint64_t target = limits_.max_bytes / 8 * 5;
    for (const HeldJob* job : choose_from_largest_users(jobs, uid_and_bytes, target, bytes_))
      remove_job(*job, event::CutBy::kArchiveSize);
  }

  void remove_job(const HeldJob& job, event::CutBy by) {
    const JobUsage usage = measure_job(config_, job.id);
    // The mark comes first, so that a sweep that is killed leaves no part that looks whole. An old
    // job that has ended needs none, as nothing of it is left or to come.
    if (usage.records > 0 && (by == event::CutBy::kArchiveSize || !usage.has_ended)) {
      add_removal_mark(archived::removal_mark(config_, job.id),
                       {by, usage.uid, usage.records, true}, wall_time());
      static_cast<void>(touch_file(
          config_, format("{}/{}/{}{}", archived::index_directory(config_),
                          archived::index_slot(wall_time()), job.id, archived::kRemovedSuffix)));
    }
    if (usage.bytes > 0) log_.add(by, usage.uid, job.id, usage.bytes);
    remove_with_empty_parents(archived::job_directory(config_, job.id));
    for (const auto& entry : job.entries) {
      remove_entry(entry);
      thinned_slots_.insert(entry.slot);
    }
  }

  void remove_aliases_of_removed_jobs() {
    for (const auto& entry : holdings_.aliases) {
      if (entry.slot >= first_kept_ && thinned_slots_.count(entry.slot) == 0) continue;
      const auto link = archived::alias_path(config_, entry.name);
      const auto job = parse_integer<std::uint32_t>(link ? read_link(*link).value_or("") : "");
      if (job && eaccess(archived::job_directory(config_, *job).c_str(), F_OK) == 0) continue;
      if (link) remove_with_empty_parents(*link);
      remove_entry(entry);
    }
  }

  void remove_entry(const IndexEntry& entry) const {
    const auto slot = format("{}/{}", archived::index_directory(config_), entry.slot);
    unlink(format("{}/{}", slot, kMeasuredFile).c_str());
    remove_with_empty_parents(format("{}/{}", slot, entry.name));
  }

  void remove_with_empty_parents(std::filesystem::path path) const {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
    do {
      path = path.parent_path();
    } while (path.native().size() > config_.archive_dir.size() && rmdir(path.c_str()) == 0);
  }

  const Config& config_;
  const ArchiveLimits limits_;
  const Duration oldest_;
  const std::string first_kept_;  // This is the index slot of `oldest_`.
  Holdings holdings_;
  std::uint64_t bytes_ = 0;
  std::set<std::string> thinned_slots_;
  RemovalLog log_;
};

Result<std::vector<std::string>> sweep_own_part(const Config& config, bool at_once) {
  if (auto trusted = check_trusted_directory(config.archive_dir); !trusted) return trusted.error();
  const auto now = state_own_limits(config);
  if (!now) return now.error();
  if (!win_this_turn(config, *now) && !at_once) return std::vector<std::string>();
  const auto limits = read_agreed_limits(config);
  if (!limits) return limits.error();
  return Sweeper(config, *limits).sweep();
}

}  // namespace

Result<std::vector<std::string>> sweep_archive(const Config& config, const std::string& known_mount,
                                               bool at_once) {
  Result<std::vector<std::string>> log = std::vector<std::string>();
  bool is_in_use = false;
  const auto listed = work_in_archive(config, [&] {
    is_in_use = !list_directory(config.archive_dir).value_or({}).empty();
    return Result<void>();
  });
  if (!listed) return listed.error();
  // An empty folder may be a bare mount point.
  if (!is_in_use) return log;
  umask(027);
  const auto own = find_part_to_write(config, known_mount);
  if (!own) return own.error();
  const auto done = work_in_archive(config, [&] {
    log = sweep_own_part(*own, at_once);
    return Result<void>();
  });
  return done ? log : done.error();
}

}  // namespace stepmortem
