// Orders the events of one boot by its boot clock. An admin or NTP can set the wall clock in the
// middle of a job, and a later event then seems to be the earlier one.
#pragma once

#include <set>

#include "cli/record/node_step.h"

namespace stepmortem {

// This sums up the wall clock and the uptime in the events of one NodeStep.
struct ClockReadings {
  struct Reading {
    Duration uptime{};
    // This is the wall time minus the uptime. It changes only when the clock is set.
    Duration boot_time{};
  };

  // An event without an uptime is passed over.
  void add(Duration time, Duration uptime);
  void merge(const ClockReadings& other);

  std::string boot;
  std::optional<Reading> first;
  Reading last;
  Duration lowest_boot_time{};
  Duration highest_boot_time{};
  Duration last_seen{};  // This is NodeStep::last_seen as an uptime.
};

// If a node's wall clock was set, this recomputes the times of all its events of that boot from one
// setting of the clock. It returns the nodes for which it did so. `clocks` has one element for each
// of `node_steps`.
std::set<std::string> undo_clock_changes(std::vector<NodeStep>& node_steps,
                                         const std::vector<ClockReadings>& clocks);

}  // namespace stepmortem
