// Defines which jobs are "troubled". The recorder asks before it gathers more evidence, writes to
// syslog or archives a job. Retention asks before it removes a step, and `list` before it prints
// one.
#pragma once

#include "common/events/event.h"

namespace stepmortem {

// The kinds of findings for what went wrong. It is empty if nothing did.
using Trouble = std::set<std::string>;

// Returns the trouble that one event shows by itself.
Trouble trouble_in(const Event& event);
// Returns the trouble in one node's events of one job, including what a comparison of each step's
// snapshots shows.
Trouble find_trouble(const std::vector<Event>& events);

// Once all nodes' events are together, the verdict decides. For example, a cancel leaves killed
// tasks on every node, but the job is not troubled.
constexpr bool is_trouble(Blame verdict) {
  return verdict != Blame::kNone;
}

}  // namespace stepmortem
