// Writes and parses the Reason of a drain in Slurm. It shows that the drain is ours, and names what
// must work again before the undrain. A drain can outlast an upgrade, so no spelling here may
// change.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/fabric/faults.h"

namespace stepmortem {

// A suffix of the reason. It tells even a node that has lost its saved state how to end the drain.
enum class DrainNote {
  kNone,
  kSinceBoot,     // The link has not been up since boot, so the drain ends as soon as it is.
  kKeepsFailing,  // Only an admin ends this drain.
  kSecondTry,     // The node was given back for MaxDrain once, and will not be again.
};

// The parts of a reason such as
// "ib0 not joined: mlx5_0:1 is ACTIVE but no carrier (since boot) [stepmortem 3fa2]".
struct Reason {
  std::string object;                  // In the example, this is "ib0".
  FaultType fault = FaultType::kNone;  // It is also kNone if only a later release knows it.
  std::string detail;
  DrainNote note = DrainNote::kNone;
};

// This is the object of a fatal error if the log does not show which adapter is meant.
constexpr std::string_view kSomeAdapter = "adapter";

// After a reboot, a node without a disk has only the reason to go by. So the detail carries tags in
// a fixed spelling for what the undrain must know.

// Returns "; PCI 0000:1a:00.0". After a reboot, another card may have this card's name.
std::string pci_tag(std::string_view address);
// Returns an empty string if the reason has no such tag.
std::string pci_address_in(const Reason& reason);
// Returns "in boot 1d56435e", for a fault that only a reboot ends.
std::string boot_tag(std::string_view boot);
bool names_boot(const Reason& reason, std::string_view boot);
// Returns the source that said that the interface had not joined.
std::optional<MembershipSource> source_in(const Reason& reason);

// Takes "OBJECT FAULT: DETAIL" apart.
Reason split_reason(std::string_view text);

// Returns one line of plain ASCII that ends with a checksum of the text before it.
std::string sign_reason(const Reason& reason);

// Returns nothing unless the text is ours and unedited. It allows the suffixes that Slurm appends.
std::optional<Reason> parse_our_reason(std::string_view text);

}  // namespace stepmortem
