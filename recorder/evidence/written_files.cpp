#include "recorder/evidence/written_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

namespace stepmortem {

std::vector<std::string> find_files_written(const std::string& folder, uid_t owner, Duration from,
                                            Duration to) {
  // Thousands of an array's tasks may fail at once, and must not flood a file server.
  constexpr std::size_t kMostEntries = 256;
  // The kernel stamps files by a clock that lags by up to one tick.
  constexpr std::chrono::milliseconds kTick{10};
  const auto is_in_time = [&](const statx_timestamp& stamp) {
    const Duration time = to_duration(timespec{stamp.tv_sec, stamp.tv_nsec});
    return time >= from - kTick && time <= to;
  };
  std::vector<std::string> folders{folder}, files;
  std::size_t entries = 0;
  for (std::size_t index = 0; index < folders.size() && entries < kMostEntries; ++index) {
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folders[index], error), end;
         entry != end && entries++ < kMostEntries; entry.increment(error)) {
      struct statx file {};
      if (statx(AT_FDCWD, entry->path().c_str(), AT_SYMLINK_NOFOLLOW,
                STATX_BASIC_STATS | STATX_BTIME, &file) != 0)
        continue;
      if (S_ISDIR(file.stx_mode) && index == 0) folders.push_back(entry->path());
      if (S_ISREG(file.stx_mode) && file.stx_uid == owner && file.stx_size > 0 &&
          (file.stx_mask & STATX_BTIME) != 0 && is_in_time(file.stx_btime) &&
          is_in_time(file.stx_mtime))
        files.push_back(entry->path());
    }
  }
  return files;
}

}  // namespace stepmortem
