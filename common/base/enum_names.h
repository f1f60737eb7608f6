// The names of an enumeration's values, for output and for JSON. List them in order, next to the
// enumeration:
//
//   constexpr auto names_of(Severity) { return std::array{"info", "warn", "fail"}; }
#pragma once

#include <array>

#include "common/base/text.h"

namespace stepmortem {

template <typename Enum>
std::string_view name_of(Enum value) {
  return names_of(value)[static_cast<std::size_t>(value)];
}

// Case is ignored.
template <typename Enum>
std::optional<Enum> parse_name(std::string_view name) {
  constexpr auto kNames = names_of(Enum());
  for (std::size_t index = 0; index < kNames.size(); ++index) {
    if (equal_ignoring_case(kNames[index], name)) return static_cast<Enum>(index);
  }
  return std::nullopt;
}

}  // namespace stepmortem
