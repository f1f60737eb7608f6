#pragma once

#include <optional>
#include <string_view>

namespace stepmortem {

enum class Severity { kInfo, kWarn, kFail };
enum class Blame { kNode, kFabric, kPeer, kStorage, kSlurm, kApplication, kNone, kUnknown };

std::string_view name_of(Severity severity);
std::string_view name_of(Blame blame);
std::optional<Severity> parse_severity(std::string_view name);
std::optional<Blame> parse_blame(std::string_view name);

}  // namespace stepmortem
