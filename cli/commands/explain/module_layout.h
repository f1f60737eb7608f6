// Finds the place in an ELF file that the kernel's segfault line means.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace stepmortem {

// What the kernel's segfault line says of the instruction.
struct CrashMapping {
  std::uint64_t ip = 0;
  std::uint64_t start = 0;
  std::uint64_t size = 0;
  std::optional<std::uint64_t> file_offset;  // Since Linux 6.10 or so.
  std::string code;                          // From the next line: "48 89 <8b> 00".
};

// How well a file agrees with that, from worst to best.
enum class Agreement { kDiffers, kSameLayout, kSameCode };

struct CrashAddress {
  Agreement agreement = Agreement::kDiffers;
  std::uint64_t address = 0;  // Within the ELF file, as addr2line takes it.
};

// Nothing if `path` is not an ELF file. Use it inside a Child.
std::optional<CrashAddress> find_crash_address(const std::string& path, const CrashMapping& crash);

}  // namespace stepmortem
