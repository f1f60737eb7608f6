// Caches small facts for one boot and for all our programs, so that a costly query is made once.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "common/base/process.h"

namespace stepmortem {

class BootNotes {
 public:
  // With an empty `directory`, nothing is remembered.
  explicit BootNotes(std::string directory) : directory_(std::move(directory)) {}

  // Returns an empty string if there is no such note from this boot.
  std::string read(std::string_view name) const;
  bool write(std::string_view name, std::string_view text) const;

 private:
  std::string directory_;
  // The directory may outlast a reboot, so each note carries the id of its boot.
  std::string heading_ = boot_id() + ' ';
};

}  // namespace stepmortem
