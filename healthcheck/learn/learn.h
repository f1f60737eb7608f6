// Learns what is normal for this node, so that a site need not list its ports.
#pragma once

#include <string>
#include <vector>

#include "healthcheck/observe/observe.h"

namespace stepmortem {

// A run calls this after each probe and before the checks. It records each active port as expected,
// with its best rate, its switch and its IPoIB groups.
void learn_ports(const Config& config, const Observation& seen, SavedState& saved);

// A run calls this once, at its end. It saves the counters that the next run will compare with.
void remember_readings(const Config& config, const Observation& seen, SavedState& saved);

// For --forget: `name` is a port, a device or "all". Returns the ports that were dropped.
std::vector<std::string> forget_ports(const std::string& name, SavedState& saved);

// For --forget: drops a logged fault that would stay open until the next boot, such as gpu.fault.
// Returns whether there was one.
bool forget_logged_fault(const std::string& kind, SavedState& saved);

// For --print-config: returns Port= lines that expect the active ports at their present rates.
std::string describe_ports_as_config(const Config& config, const Snapshot& fabric);

}  // namespace stepmortem
