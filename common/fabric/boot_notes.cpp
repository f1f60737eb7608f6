#include "common/fabric/boot_notes.h"

#include "common/base/files.h"
#include "common/base/process.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

// The directory may outlast a reboot, so each note carries the id of its boot.
const std::string& boot_heading() {
  static const std::string heading = boot_id() + ' ';
  return heading;
}

}  // namespace

std::string BootNotes::read(std::string_view name) const {
  if (directory_.empty()) return "";
  const auto note = read_attribute(format("{}/{}", directory_, name));
  return note && starts_with(*note, boot_heading()) ? note->substr(boot_heading().size()) : "";
}

bool BootNotes::write(std::string_view name, std::string_view text) const {
  return !directory_.empty() &&
         replace_file(format("{}/{}", directory_, name), boot_heading() + std::string(text), 0600);
}

}  // namespace stepmortem
