// One parser for each type of value. An error says what was expected.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/clock.h"
#include "common/base/result.h"
#include "common/config/config.h"

namespace stepmortem {

Result<Duration> parse_duration(std::string_view text);
Result<std::uint64_t> parse_size(std::string_view text);
Result<bool> parse_yes_no(std::string_view text);
Result<unsigned> parse_count(std::string_view text);
Result<DrainBudget> parse_budget(std::string_view text);
// Accepts an absolute path, replaces %n, and removes trailing slashes, so that "/" gives "".
Result<std::string> parse_path(std::string_view text, const std::string& node);
// Returns the canonical form, such as "mlx5_0:1".
Result<std::string> parse_port_name(std::string_view text);

std::string replace_node_name(std::string_view text, const std::string& node);

}  // namespace stepmortem
