// Finds each learned port again after its device has been renamed. Linux gives a device the lowest
// free number, so adding or losing one card renames others.
#pragma once

#include "healthcheck/state/saved_state.h"

namespace stepmortem {

// Stores each learned port under its present name, and drops those that turn out not to be ports of
// the fabric. A port whose card is lost stays expected, under its PCI address if another card has
// taken its name.
void follow_cards(const Config& config, const Snapshot& fabric, SavedState& saved);

}  // namespace stepmortem
