#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "common/base/text.h"

namespace stepmortem {

// `names` lists the names of an enumeration's values in their order. Case is ignored.
template <typename Enum, std::size_t kCount>
std::optional<Enum> enum_named(const std::string_view (&names)[kCount], std::string_view name) {
  for (std::size_t index = 0; index < kCount; ++index) {
    if (equal_ignoring_case(names[index], name)) return static_cast<Enum>(index);
  }
  return std::nullopt;
}

template <typename Enum, std::size_t kCount>
std::string_view enum_name(const std::string_view (&names)[kCount], Enum value) {
  return names[static_cast<std::size_t>(value)];
}

}  // namespace stepmortem
