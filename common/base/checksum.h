// The 32-bit FNV-1a hash. Drain reasons and file names contain it, so it must never change.
#pragma once

#include <cstdint>
#include <string_view>

namespace stepmortem {

constexpr std::uint32_t checksum(std::string_view text) {
  std::uint32_t hash = 2166136261U;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 16777619U;
  return hash;
}

}  // namespace stepmortem
