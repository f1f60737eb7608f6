#pragma once

#include <cstdint>
#include <cstdlib>

#include "common/base/text.h"

namespace stepmortem {

// Each fuzzer defines it.
void fuzz(std::string_view input);

inline void require(bool holds) {
  if (!holds) std::abort();
}

}  // namespace stepmortem

// NOLINTNEXTLINE(misc-definitions-in-headers): each fuzzer is one file.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  stepmortem::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
