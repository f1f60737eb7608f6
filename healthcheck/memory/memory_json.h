#pragma once

#include "common/base/json.h"
#include "healthcheck/memory/memory.h"

namespace stepmortem {

Json lasting_part_to_json(const Memory& memory);
Json boot_part_to_json(const Memory& memory);
void read_lasting_part(const Json& json, Memory& memory);
void read_boot_part(const Json& json, Memory& memory);

Json to_json(const std::vector<Orphan>& orphans);
std::vector<Orphan> orphans_from_json(const Json& list);

}  // namespace stepmortem
