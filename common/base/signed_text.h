// Marks a text that we write into Slurm as ours. It stops being ours when a person edits it.
#pragma once

#include "common/base/checksum.h"
#include "common/base/text.h"

namespace stepmortem {

constexpr std::string_view kTagStart = " [stepmortem ";

// Returns "TEXT [stepmortem 3fa2]". Drain reasons that are already in Slurm end like this, so the
// format must never change.
inline std::string sign_text(std::string_view text) {
  const std::uint32_t sum = checksum(text);
  return format("{}{}{:04x}]", text, kTagStart, (sum >> 16 ^ sum) & 0xffff);
}

// Returns the text without its tag, or nothing if the tag is missing or its checksum is wrong.
inline std::optional<std::string_view> signed_part_of(std::string_view text) {
  const auto body = text.substr(0, text.rfind(kTagStart));
  return text == sign_text(body) ? std::optional(body) : std::nullopt;
}

// Does the same for a node's reason, to which Slurm itself may have added a suffix.
inline std::optional<std::string_view> signed_part_of_reason(std::string_view text) {
  // These come from set_node_reboot_reason and set_node_reason in slurmctld.
  constexpr std::string_view kSlurmSuffixes[] = {" : reboot issued", " : reboot complete",
                                                 " : reboot timed out", " : Not responding",
                                                 " : Node unexpectedly rebooted"};

  for (const auto suffix : kSlurmSuffixes) {
    if (ends_with(text, suffix))
      return signed_part_of_reason(text.substr(0, text.size() - suffix.size()));
  }
  return signed_part_of(text);
}

}  // namespace stepmortem
