#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/events/json_line.h"

namespace stepmortem {

// A view of the job's environment, valid during one hook. All of it is the user's own text.
class JobEnvironment {
 public:
  explicit JobEnvironment(const char* const* entries) : entries_(entries) {}

  std::optional<std::string_view> text(std::string_view name) const;
  std::optional<std::uint64_t> number(std::string_view name) const;

  // Adds "environment", with the variables that tune MPI and the fabric, up to a size limit.
  void describe_fabric_variables(JsonLine& line) const;

 private:
  const char* const* entries_;
};

}  // namespace stepmortem
