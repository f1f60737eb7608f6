// Judges the readings of a leaf's uplinks. Nothing here sends a datagram.
#pragma once

#include "common/config/config.h"
#include "common/fabric/leaf_map.h"

namespace stepmortem {

// Returns the error counters that have risen faster than ErrorRate since `baseline`, and
// link_downed if it has risen at all.
Counters rise_since(const std::optional<Baseline>& baseline, const Counters& counters, Duration now,
                    const Config& config);

// Returns true if `counters` cannot usefully be compared with `baseline` any longer.
bool has_run_out(const std::optional<Baseline>& baseline, const Counters& counters, Duration now);
Baseline baseline_of(Counters counters, Duration now);

// Returns what shows that the uplink is slower than its fellows, or an empty string.
std::string describe_if_slow(const Uplink& uplink, const LeafMap& map);

// Returns the cable if it has a fault to report. `leaf` is the switch that `port` belongs to.
std::optional<BadCable> as_bad_cable(const SwitchPort& leaf, const LeafPort& port);

}  // namespace stepmortem
