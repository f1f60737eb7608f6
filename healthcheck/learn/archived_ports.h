// Keeps the learned ports in the archive, so that a node without a disk still knows them after a
// reboot. The recorder copies the files both ways, because the archive can hang.
#pragma once

#include "healthcheck/state/saved_state.h"

namespace stepmortem {

// Takes the ports that the recorder has fetched, unless this state has done so before.
void adopt_archived_ports(const Config& config, SavedState& saved);

// Leaves the learned ports for the recorder, and returns whether they have changed. It leaves
// nothing until the archive's copy has been adopted, which would otherwise be overwritten.
Result<bool> leave_ports_for_archive(const Config& config, const SavedState& saved);

}  // namespace stepmortem
