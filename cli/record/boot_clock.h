// Orders the events of one boot by its boot clock. An admin or NTP can set the wall clock in the
// middle of a job, and a later event then seems to be the earlier one.
#pragma once

#include <set>

#include "cli/record/node_step.h"

namespace stepmortem {

// What the two clocks said in the events of one NodeStep.
struct ClockReadings {
  struct Reading {
    Duration uptime{};
    Duration boot_time{};  // The wall clock less the uptime. It changes only when the clock is set.
  };

  // An event without an uptime is passed over.
  void add(Duration time, Duration uptime);
  void merge(const ClockReadings& other);

  std::string boot;
  std::optional<Reading> first;
  Reading last;
  Duration lowest_boot_time{};
  Duration highest_boot_time{};
  Duration last_seen{};  // The uptime of NodeStep::last_seen.
};

// Where a node's wall clock was set, gives all its events of that boot the times of one setting.
// There is one element of `clocks` for each of `parts`. Returns those nodes.
std::set<std::string> undo_clock_changes(std::vector<NodeStep>& node_steps,
                                         const std::vector<ClockReadings>& clocks);

}  // namespace stepmortem
