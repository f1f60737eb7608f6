// Finds the place in an ELF file that the kernel's segfault line means.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace stepmortem {

// This is what the kernel's segfault line says about the instruction.
struct CrashMapping {
  std::uint64_t ip = 0;
  std::uint64_t start = 0;
  std::uint64_t size = 0;
  std::optional<std::uint64_t> file_offset;  // Linux prints this since about 6.10.
  // This comes from the next line, and looks like "48 89 <8b> 00".
  std::string code;
};

// A file agrees with the segfault line in one of these ways, from worst to best.
enum class Agreement { kDiffers, kSameLayout, kSameCode };

struct CrashAddress {
  Agreement agreement = Agreement::kDiffers;
  std::uint64_t address = 0;  // This is the address within the ELF file, as addr2line takes it.
};

// Returns nothing if `path` is not an ELF file. Use it inside a Child.
std::optional<CrashAddress> find_crash_address(const std::string& path, const CrashMapping& crash);

}  // namespace stepmortem
