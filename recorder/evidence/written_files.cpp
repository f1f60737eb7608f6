#include "recorder/evidence/written_files.h"

#include <sys/stat.h>

#include <filesystem>

namespace stepmortem {

std::vector<std::string> find_files_written(const std::string& folder, uid_t owner, Duration from,
                                            Duration to) {
  // Thousands of an array's tasks may fail at once, and must not flood a file server.
  constexpr std::size_t kMostEntries = 256, kMostFiles = 2;
  // The kernel stamps files by a clock that lags by up to one tick.
  constexpr std::chrono::milliseconds kTick{10};
  std::vector<std::string> folders{folder}, files;
  std::size_t entries = 0;
  for (std::size_t index = 0; index < folders.size() && entries < kMostEntries; ++index) {
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folders[index], error), end;
         entry != end && entries++ < kMostEntries; entry.increment(error)) {
      struct stat status {};
      if (lstat(entry->path().c_str(), &status) != 0) continue;
      if (S_ISDIR(status.st_mode) && index == 0) folders.push_back(entry->path());
      const Duration written = to_duration(status.st_mtim);
      if (S_ISREG(status.st_mode) && status.st_uid == owner && status.st_size > 0 &&
          written >= from - kTick && written <= to)
        files.push_back(entry->path());
    }
  }
  return files.size() > kMostFiles ? std::vector<std::string>() : files;
}

}  // namespace stepmortem
