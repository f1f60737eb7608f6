#include "common/config/values.h"

#include <initializer_list>

namespace stepmortem {
namespace {

struct Unit {
  std::string_view spellings;
  double factor;
};

// A number without a unit is returned as it is.
std::optional<double> scaled(std::string_view text, std::initializer_list<Unit> units) {
  const auto quantity = parse_quantity(text);
  if (!quantity) return std::nullopt;
  if (quantity->unit.empty()) return quantity->value;
  for (const auto& unit : units) {
    for (const auto spelling : words(unit.spellings)) {
      if (equal_ignoring_case(spelling, quantity->unit)) return quantity->value * unit.factor;
    }
  }
  return std::nullopt;
}

}  // namespace

Result<Duration> parse_duration(std::string_view text) {
  constexpr double kTenYears = 10 * 366 * 86400.0;
  const auto seconds = scaled(text, {{"ms", 0.001},
                                     {"s sec secs second seconds", 1},
                                     {"m min mins minute minutes", 60},
                                     {"h hr hour hours", 3600},
                                     {"d day days", 86400}});
  if (!seconds || *seconds > kTenYears) {
    return Error{"expected seconds, or a time such as 90s, 10m, 2h or 1d"};
  }
  return Duration(static_cast<Duration::rep>(*seconds * 1e6));
}

Result<std::uint64_t> parse_size(std::string_view text) {
  constexpr double kKilo = 1024;
  const auto bytes = scaled(text, {{"K KB KiB", kKilo},
                                   {"M MB MiB", kKilo * kKilo},
                                   {"G GB GiB", kKilo * kKilo * kKilo},
                                   {"T TB TiB", kKilo * kKilo * kKilo * kKilo}});
  if (!bytes || *bytes < 16 * kKilo || *bytes > 1e18) {
    return Error{"expected a size of 16K or more, such as 256M or 2G"};
  }
  return static_cast<std::uint64_t>(*bytes);
}

Result<bool> parse_yes_no(std::string_view text) {
  const auto is_it = [&](std::string_view word) { return equal_ignoring_case(text, word); };
  if (any_of(words("yes true on 1"), is_it)) return true;
  if (any_of(words("no false off 0"), is_it)) return false;
  return Error{"expected yes or no"};
}

Result<unsigned> parse_count(std::string_view text) {
  if (const auto count = parse_integer<unsigned>(text)) return *count;
  return Error{"expected a whole number"};
}

Result<DrainBudget> parse_budget(std::string_view text) {
  if (const auto count = parse_integer<unsigned>(text)) {
    return DrainBudget{static_cast<double>(*count), false};
  }
  const auto share = parse_quantity(text);
  if (share && share->unit == "%" && share->value <= 100) return DrainBudget{share->value, true};
  return Error{"expected a number of nodes, or a share from 0% to 100%"};
}

Result<std::string> parse_path(std::string_view text, const std::string& node) {
  if (!starts_with(text, "/")) return Error{"expected an absolute path"};
  while (ends_with(text, "/")) text.remove_suffix(1);
  return replace_node_name(text, node);
}

Result<std::string> parse_port_name(std::string_view text) {
  const auto parts = split(text, ':');
  const auto number = parse_integer<unsigned>(parts.back());
  if (parts.size() != 2 || parts[0].empty() || !number) {
    return Error{"expected DEVICE:PORT, such as mlx5_0:1"};
  }
  return format("{}:{}", parts[0], *number);
}

std::string replace_node_name(std::string_view text, const std::string& node) {
  std::string replaced;
  while (!text.empty()) replaced += take_replacement(text, {{"%n", node}});
  return replaced;
}

}  // namespace stepmortem
