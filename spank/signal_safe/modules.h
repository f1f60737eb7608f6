// Tells the crash handler which file each address of a stack lies in.
#pragma once

#include <cstddef>
#include <cstdint>

namespace stepmortem {

// An ELF file with code that is mapped into this process.
struct Module {
  std::uintptr_t start;
  std::uintptr_t end;
  std::uintptr_t bias;          // What the loader added to the file's own addresses.
  std::uintptr_t unwind_index;  // The address of its .eh_frame_hdr, or 0.
  char build_id[81];            // In hex.
  char path[384];
};

struct ModuleMap {
  static constexpr std::size_t kCapacity = 384;
  std::size_t count;
  Module modules[kCapacity];
};

// Fills a zeroed map from /proc/self/maps and the ELF headers in memory, without the loader and
// its lock. It faults if a mapped file has been truncated.
void find_modules(ModuleMap& map);

const Module* module_at(const ModuleMap& map, std::uintptr_t address);

}  // namespace stepmortem
