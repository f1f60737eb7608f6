// Lets texts that differ only in their numbers be counted as one.
#pragma once

#include <string>
#include <string_view>

namespace stepmortem {

// Both "run_7" and "run_12" become "run_".
inline std::string shape_of(std::string_view text) {
  std::string shape;
  for (const char byte : text) {
    if (byte < '0' || byte > '9') shape += byte;
  }
  return shape;
}

}  // namespace stepmortem
