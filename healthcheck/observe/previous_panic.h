// Finds the kernel panics of earlier boots.
#pragma once

#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/config/config.h"
#include "common/findings/finding.h"

namespace stepmortem {

struct PreviousPanic {
  // The id is made from the crash itself, so it is the same in pstore, systemd's copy and kdump's.
  std::string id;
  std::string path;
  // This is the file's wall time: that of the crash, or of the boot after it.
  Duration written_at{};
  // Its kind is kernel.panic or lustre.lbug, and fields.previous_boot is set. It must never drain,
  // because the node has rebooted since.
  Finding finding;
};

struct PreviousPanics {
  std::vector<PreviousPanic> panics;  // There are at most 8, with the newest first.
  std::vector<std::string> notices;
};

// Reads what pstore, systemd-pstore and kdump have kept, under SysRoot. They keep it for ever, so
// the caller must remember which ids it has recorded. /var/crash may be a remote mount.
PreviousPanics find_previous_panics(const Config& config, Deadline deadline);

}  // namespace stepmortem
