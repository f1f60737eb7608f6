#include "spank/recorder/archive/sweep.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/base/trusted_directory.h"
#include "common/events/archive_access.h"
#include "common/events/archive_layout.h"

namespace stepmortem {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSizeFile = ".bytes";

struct Usage {
  std::uint64_t bytes = 0;
  Duration newest{};
};

void add_usage(const std::string& path, Usage& usage) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) return;
  usage.bytes += static_cast<std::uint64_t>(status.st_blocks) * 512;
  if (S_ISREG(status.st_mode))
    usage.newest = std::max<Duration>(usage.newest, std::chrono::seconds(status.st_mtime));
  if (!S_ISDIR(status.st_mode)) return;
  for (const auto& name : list_directory(path).value_or({}))
    add_usage(format("{}/{}", path, name), usage);
}

std::optional<std::uint32_t> job_of(std::string_view entry) {
  if (ends_with(entry, archived::kCleanSuffix)) entry.remove_suffix(archived::kCleanSuffix.size());
  return parse_integer<std::uint32_t>(entry);
}

class Sweeper {
 public:
  explicit Sweeper(const Config& config)
      : config_(config), index_(archived::index_directory(config)) {}

  // Making a directory is the one step that every shared file system lets only one node win.
  bool win_this_turn() const {
    const auto turns = config_.archive_dir + "/sweeps";
    const auto turn = std::to_string(wall_time() / kSweepInterval);
    mkdir(turns.c_str(), 0750);
    if (mkdir(format("{}/{}", turns, turn).c_str(), 0750) != 0) return false;
    for (const auto& name : list_directory(turns).value_or({})) {
      if (name < turn) rmdir(format("{}/{}", turns, name).c_str());
    }
    return true;
  }

  void sweep() {
    const Duration oldest = std::max(wall_time() - config_.archive_max_age, Duration());
    const auto slots =
        archived::list_index_slots(config_, {}, wall_time() + std::chrono::hours(24));
    const auto first_kept = archived::index_slot(oldest);
    for (const auto& slot : slots) {
      if (slot >= first_kept) bytes_ += measure(slot);
    }
    for (const auto& slot : slots) {
      if (slot >= first_kept) break;
      for (const auto& entry : entries_of(slot)) expire(slot, entry, oldest);
    }
    // With room for what is written until the next sweep.
    if (bytes_ <= config_.archive_max_bytes / 4 * 3) return;
    for (const bool clean : {true, false}) {
      for (const auto& slot : slots) make_room(slot, clean);
    }
  }

 private:
  std::vector<std::string> entries_of(const std::string& slot) const {
    auto names = list_directory(format("{}/{}", index_, slot)).value_or({});
    names.erase(std::remove(names.begin(), names.end(), kSizeFile), names.end());
    const auto by_number = [](const std::string& left, const std::string& right) {
      return job_of(left) < job_of(right);
    };
    std::stable_sort(names.begin(), names.end(), by_number);
    return names;
  }

  Usage usage_of(std::uint32_t job) const {
    Usage usage;
    add_usage(archived::job_directory(config_, job), usage);
    return usage;
  }

  // Remembered once the slot is an hour old, for as long as it keeps its number of entries.
  std::uint64_t measure(const std::string& slot) {
    const auto entries = entries_of(slot);
    const auto path = format("{}/{}/{}", index_, slot, kSizeFile);
    const auto remembered = read_attribute(path).value_or("");
    const auto fields = words(remembered);
    if (fields.size() == 2 && parse_integer<std::size_t>(fields[0]) == entries.size()) {
      return parse_integer<std::uint64_t>(fields[1]).value_or(0);
    }
    std::uint64_t bytes = 0;
    for (const auto& entry : entries) {
      const auto job = job_of(entry);
      if (job && measured_.insert(*job).second) bytes += usage_of(*job).bytes;
    }
    if (slot < archived::index_slot(wall_time() - std::chrono::hours(1))) {
      static_cast<void>(replace_file(path, format("{} {}", entries.size(), bytes), 0640));
    }
    return bytes;
  }

  // A job that went on, or whose id came round again, has a later entry too.
  void expire(const std::string& slot, const std::string& entry, Duration oldest) {
    const auto job = job_of(entry);
    const bool has_later_entry =
        job && usage_of(*job).newest >= oldest && is_indexed_after(*job, slot);
    remove(slot, entry, !has_later_entry);
  }

  bool is_indexed_after(std::uint32_t job, const std::string& slot) const {
    for (const auto& later :
         archived::list_index_slots(config_, {}, wall_time() + std::chrono::hours(24))) {
      const auto entry = format("{}/{}/{}", index_, later, job);
      if (later > slot &&
          (path_exists(entry) || path_exists(entry + std::string(archived::kCleanSuffix))))
        return true;
    }
    return false;
  }

  // Whether only clean nodes' lines are there.
  bool is_clean(std::uint32_t job) const {
    const auto directory = archived::job_directory(config_, job);
    for (const auto& folder : list_directory(directory).value_or({})) {
      for (const auto& name : list_directory(format("{}/{}", directory, folder)).value_or({})) {
        if (!contains(name, ".clean-")) return false;
      }
    }
    return true;
  }

  void make_room(const std::string& slot, bool only_clean) {
    const std::uint64_t target = config_.archive_max_bytes / 8 * 5;
    if (bytes_ <= target) return;
    for (const auto& entry : entries_of(slot)) {
      const auto job = job_of(entry);
      if (bytes_ <= target) return;
      if (!job || (only_clean && !(ends_with(entry, archived::kCleanSuffix) && is_clean(*job))))
        continue;
      bytes_ -= std::min(bytes_, usage_of(*job).bytes);
      remove(slot, entry, true);
    }
    if (only_clean) return;
    for (const auto& alias : entries_of(slot)) remove(slot, alias, true);
  }

  void remove(const std::string& slot, const std::string& entry, bool with_its_job) const {
    const auto job = job_of(entry);
    const auto path =
        job ? archived::job_directory(config_, *job) : archived::alias_path(config_, entry);
    if (path && with_its_job) remove_with_empty_parents(*path);
    unlink(format("{}/{}/{}", index_, slot, kSizeFile).c_str());
    remove_with_empty_parents(format("{}/{}/{}", index_, slot, entry));
  }

  void remove_with_empty_parents(fs::path path) const {
    std::error_code ignored;
    fs::remove_all(path, ignored);
    do {
      path = path.parent_path();
    } while (path.native().size() > config_.archive_dir.size() && rmdir(path.c_str()) == 0);
  }

  const Config& config_;
  std::string index_;
  std::set<std::uint32_t> measured_;
  std::uint64_t bytes_ = 0;
};

}  // namespace

Result<void> sweep_archive(const Config& config, bool at_once) {
  return work_in_archive(config, [&] {
    if (auto trusted = check_trusted_directory(config.archive_dir); !trusted) return trusted;
    Sweeper sweeper(config);
    if (sweeper.win_this_turn() || at_once) sweeper.sweep();
    return Result<void>();
  });
}

}  // namespace stepmortem
