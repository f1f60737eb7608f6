#include "common/fabric/boot_notes.h"

#include "common/base/files.h"
#include "common/base/text.h"

namespace stepmortem {

std::string BootNotes::read(std::string_view name) const {
  if (directory_.empty()) return "";
  const auto note = read_attribute(format("{}/{}", directory_, name));
  return note && starts_with(*note, heading_) ? note->substr(heading_.size()) : "";
}

bool BootNotes::write(std::string_view name, std::string_view text) const {
  return !directory_.empty() &&
         replace_file(format("{}/{}", directory_, name), heading_ + std::string(text), 0600);
}

}  // namespace stepmortem
