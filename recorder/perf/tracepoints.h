// What this kernel calls the tracepoints, and where they keep their fields.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/base/result.h"

namespace stepmortem {

struct Tracepoints {
  std::uint16_t signal_deliver = 0;
  std::uint16_t process_exec = 0;
  std::size_t signal_at = 0;
  std::size_t code_at = 0;
  std::size_t handler_at = 0;
  std::uint16_t signal_generate = 0;
  std::size_t target_at = 0;
};

// Where tracefs is not mounted, it is mounted for a moment in a namespace of its own.
Result<Tracepoints> find_tracepoints();

}  // namespace stepmortem
