// Describes what like nodes should have in common, so that `stepmortem fleet` can find the odd one.
#pragma once

#include "common/config/config.h"
#include "common/events/health_events.h"
#include "common/fabric/snapshot.h"

namespace stepmortem {

// A trait that could not be read is left out.
event::HealthReport::Traits describe_traits(const Config& config, const Snapshot& fabric);

}  // namespace stepmortem
