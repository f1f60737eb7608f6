// A view of the job's environment, valid during one hook. All of it is the user's own text.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/events/plugin_events.h"

namespace stepmortem {

class JobEnvironment {
 public:
  explicit JobEnvironment(const char* const* entries) : entries_(entries) {}

  std::optional<std::string_view> text(std::string_view name) const;
  std::optional<std::uint64_t> number(std::string_view name) const;

  // Adds the variables that tune MPI and the fabric, up to a size limit.
  void add_fabric_variables(event::StepStart& start) const;

 private:
  const char* const* entries_;
};

}  // namespace stepmortem
