#include "common/fabric/boot_notes.h"

#include "common/base/files.h"
#include "common/base/text.h"

namespace stepmortem {

std::string BootNotes::read(std::string_view name) const {
  if (directory_.empty()) return "";
  constexpr std::size_t kLargestNote = std::size_t{1} << 20;
  const auto note = read_file(format("{}/{}", directory_, name), kLargestNote);
  return note && starts_with(*note, heading_) ? note->substr(heading_.size()) : "";
}

bool BootNotes::write(std::string_view name, std::string_view text) const {
  return !directory_.empty() &&
         replace_file(format("{}/{}", directory_, name), heading_ + std::string(text), 0600);
}

}  // namespace stepmortem
