#pragma once

#include <set>

#include "common/events/event.h"

namespace stepmortem {

// The kinds of what went wrong, by one node's events of one job. Empty if nothing did.
std::set<std::string> find_trouble(const std::vector<Event>& events);

}  // namespace stepmortem
