#include "cli/commands/explain/module_layout.h"

#include <gelf.h>
#include <unistd.h>

#include <algorithm>

#include "common/base/files.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

// The log may come from another architecture than ours.
constexpr std::uint64_t kPageSizes[] = {0x1000, 0x4000, 0x10000};

bool holds(const GElf_Phdr& segment, std::uint64_t address) {
  return address >= segment.p_vaddr && address - segment.p_vaddr < segment.p_memsz;
}

// Returns whether the file has the bytes that the kernel printed, or nothing if that cannot be
// told.
std::optional<bool> has_same_code(int fd, const GElf_Phdr& segment, std::uint64_t address,
                                  std::string_view code) {
  const auto bytes = words(code);
  const auto is_marked = [](std::string_view byte) { return byte[0] == '<'; };
  const auto marked = std::find_if(bytes.begin(), bytes.end(), is_marked);
  // A separate debug file keeps the layout but not the code.
  if (marked == bytes.end() || segment.p_filesz < segment.p_memsz) return std::nullopt;
  constexpr int kFewestBytes = 16;
  int compared = 0;
  address -= static_cast<std::uint64_t>(marked - bytes.begin());
  for (auto printed = bytes.begin(); printed != bytes.end(); ++printed, ++address) {
    if (!holds(segment, address)) continue;
    unsigned char byte = 0;
    const auto offset = static_cast<off_t>(address - segment.p_vaddr + segment.p_offset);
    if (pread(fd, &byte, 1, offset) != 1) return std::nullopt;
    if (parse_integer<int>(printed->substr(printed == marked, 2), 16) != byte) return false;
    ++compared;
  }
  return compared >= kFewestBytes ? std::optional(true) : std::nullopt;
}

// The kernel maps a segment from the start of its first page to the end of its last. Its address
// is not 0 with -z separate-code, and not even a page's start with lld.
CrashAddress place_in_segment(int fd, const GElf_Phdr& segment, bool is_fixed,
                              const CrashMapping& crash, std::uint64_t page) {
  const std::uint64_t first_page = segment.p_vaddr / page * page;
  const std::uint64_t size =
      (segment.p_vaddr + segment.p_memsz + page - 1) / page * page - first_page;
  const bool has_code = segment.p_filesz == segment.p_memsz;
  const std::uint64_t by_mapping = crash.ip - crash.start + first_page;
  std::uint64_t address = is_fixed ? crash.ip : by_mapping;
  if (crash.file_offset && has_code) {
    address = *crash.file_offset - segment.p_offset + segment.p_vaddr;
  }
  if (!holds(segment, address)) return {};
  // The code decides where it is known, because mprotect() can split a mapping.
  if (const auto same = has_same_code(fd, segment, address, crash.code)) {
    return {*same ? Agreement::kSameCode : Agreement::kDiffers, address};
  }
  const bool fits =
      size == crash.size && address == by_mapping && (!is_fixed || address == crash.ip);
  return {fits ? Agreement::kSameLayout : Agreement::kDiffers, address};
}

}  // namespace

std::optional<CrashAddress> find_crash_address(const std::string& path, const CrashMapping& crash) {
  const auto file = open_regular_file(path);
  if (!file || elf_version(EV_CURRENT) == EV_NONE) return std::nullopt;
  const Owned<Elf, elf_end> elf(elf_begin(file->get(), ELF_C_READ, nullptr));
  GElf_Ehdr header;
  if (!elf || !gelf_getehdr(elf.get(), &header)) return std::nullopt;
  CrashAddress best;
  GElf_Phdr segment;
  for (int index = 0; index < header.e_phnum && gelf_getphdr(elf.get(), index, &segment); ++index) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    for (const std::uint64_t page : kPageSizes) {
      const bool is_x86 = header.e_machine == EM_X86_64 || header.e_machine == EM_386;
      if (is_x86 && page != kPageSizes[0]) break;
      const auto placed =
          place_in_segment(file->get(), segment, header.e_type == ET_EXEC, crash, page);
      if (placed.agreement > best.agreement) best = placed;
    }
  }
  return best;
}

}  // namespace stepmortem
