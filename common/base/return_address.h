// Cleans return addresses, for the crash handler and the recorder, which both walk stacks.
#pragma once

#include <cstdint>

namespace stepmortem {

// With pointer authentication, AArch64 keeps a signature in the unused bits of a return address.
// This removes it, and is async-signal-safe.
inline std::uint64_t without_signature(std::uint64_t address) {
#ifdef __aarch64__
  // This is XPACLRI. Older processors ignore it, and older assemblers know it only by number.
  asm("mov x30, %0; hint #7; mov %0, x30" : "+r"(address) : : "x30");
#endif
  return address;
}

}  // namespace stepmortem
