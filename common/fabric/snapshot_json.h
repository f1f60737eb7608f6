#pragma once

#include "common/base/json.h"
#include "common/fabric/snapshot.h"

namespace stepmortem {

Json to_json(const SwitchPort& peer);
Json to_json(const Port& port);
Json to_json(const IpoibInterface& interface);
Json to_json(const Snapshot& snapshot);

Counters counters_from_json(const Json& json);
std::optional<SwitchPort> switch_port_from_json(const Json& json);
Snapshot snapshot_from_json(const Json& json);

}  // namespace stepmortem
