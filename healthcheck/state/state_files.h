// Reads and writes the SavedState. The part that survives a reboot is kept in SpoolDir, and the
// part for this boot in RunDir. While one folder cannot be written, its part goes to a fallback
// file in the other.
#pragma once

#include <string>
#include <vector>

#include "healthcheck/state/saved_state.h"

namespace stepmortem {

class StateFiles {
 public:
  explicit StateFiles(const Config& config);

  // A file that is missing or damaged gives empty state, so its contents are learned again.
  SavedState load();
  // Writes only what has changed, so a healthy node does not touch its disk.
  Result<void> save(const SavedState& saved);
  // Returns the problems that have been worked around since the last call.
  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }

 private:
  struct File {
    Result<std::string> (*make_folder)(const Config&);
    std::string path;
    std::string content;  // This is the text that was last read or written.
  };
  struct Part {
    bool is_for_this_boot;
    File primary;
    File fallback;
    // The generation tells which file is newer when a read-only one cannot be removed.
    std::int64_t generation = 0;
  };

  Json read(File& file);
  Json load_part(Part& part);
  Result<void> write(File& file, std::string content);
  Result<void> save_part(Part& part, Json json);

  const Config& config_;
  std::string boot_;
  Part persistent_;
  Part this_boot_;
  std::vector<std::string> warnings_;
};

}  // namespace stepmortem
