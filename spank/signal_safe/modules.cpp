#include "spank/signal_safe/modules.h"

#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <string_view>

#include "common/base/files.h"
#include "common/base/process.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

using ProgramHeader = ElfW(Phdr);

void read_build_id(const ProgramHeader& notes, Module& module) {
  const std::size_t alignment = notes.p_align == 8 ? 8 : 4;
  const auto padded = [&](std::size_t size) {
    return (size + alignment - 1) / alignment * alignment;
  };
  const auto* bytes = reinterpret_cast<const unsigned char*>(module.bias + notes.p_vaddr);
  for (std::size_t at = 0; at + sizeof(ElfW(Nhdr)) <= notes.p_memsz;) {
    ElfW(Nhdr) note;
    std::memcpy(&note, bytes + at, sizeof note);
    const std::size_t name = at + sizeof note;
    const std::size_t value = padded(name + note.n_namesz);
    at = padded(value + note.n_descsz);
    if (value + note.n_descsz > notes.p_memsz) return;
    if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof ELF_NOTE_GNU ||
        std::memcmp(bytes + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) != 0 ||
        note.n_descsz > sizeof module.build_id / 2) {
      continue;
    }
    for (std::size_t index = 0; index < note.n_descsz; ++index) {
      module.build_id[2 * index] = "0123456789abcdef"[bytes[value + index] / 16];
      module.build_id[2 * index + 1] = "0123456789abcdef"[bytes[value + index] % 16];
    }
  }
}

// On entry, `module` has the bounds of its first mapping. On return, it has those of all its
// segments.
bool read_headers(Module& module) {
  const auto* elf = reinterpret_cast<const ElfW(Ehdr)*>(module.start);
  if (std::memcmp(elf->e_ident, ELFMAG, SELFMAG) != 0 ||
      elf->e_phoff + elf->e_phnum * sizeof(ProgramHeader) > module.end - module.start) {
    return false;
  }
  const auto* first = reinterpret_cast<const ProgramHeader*>(module.start + elf->e_phoff);
  const auto* last = first + elf->e_phnum;
  const auto* load =
      std::find_if(first, last, [](auto& header) { return header.p_type == PT_LOAD; });
  if (load == last) return false;
  module.bias = module.start - (load->p_vaddr - load->p_offset);
  for (const auto* header = first; header != last; ++header) {
    const std::uintptr_t address = module.bias + header->p_vaddr;
    if (header->p_type == PT_LOAD) module.end = std::max(module.end, address + header->p_memsz);
    if (header->p_type == PT_GNU_EH_FRAME) module.unwind_index = address;
    if (header->p_type == PT_NOTE) read_build_id(*header, module);
  }
  return true;
}

// The slot after the last module holds the latest mapping of a file's start. It is read only once
// code of that file follows, so that no data file or device is ever touched.
void take_mapping(const MapsLine& mapping, ModuleMap& map) {
  if (map.count == ModuleMap::kCapacity || mapping.path.empty()) return;
  if (module_at(map, mapping.start)) return;
  Module& candidate = map.modules[map.count];
  const auto path = without_deleted_mark(mapping.path).substr(0, sizeof candidate.path - 1);
  const bool is_code = contains(mapping.permissions, "x");
  // With lld, a small file's later segments are mapped from offset 0 too.
  const bool continues = path == candidate.path && is_code;
  if (mapping.file_offset == 0 && contains(mapping.permissions, "r") && !continues) {
    candidate = {mapping.start, mapping.end};
    path.copy(candidate.path, path.size());
  }
  if (!is_code || path != candidate.path) return;
  if (read_headers(candidate)) {
    ++map.count;
  } else {
    candidate = {};
  }
}

}  // namespace

void find_modules(ModuleMap& map) {
  const UniqueFd maps(open("/proc/self/maps", O_RDONLY | O_CLOEXEC));
  char chunk[4096];
  char line[1024];
  std::size_t length = 0;
  for (ssize_t got = 0; (got = read(maps.get(), chunk, sizeof chunk)) > 0;) {
    for (const char letter : std::string_view(chunk, static_cast<std::size_t>(got))) {
      if (letter == '\n') {
        take_mapping(parse_maps_line({line, std::exchange(length, 0)}), map);
      } else if (length < sizeof line) {
        line[length++] = letter;
      }
    }
  }
}

const Module* module_at(const ModuleMap& map, std::uintptr_t address) {
  const Module* last = map.modules + map.count;
  const Module* found = std::find_if(map.modules, last, [&](const Module& module) {
    return address >= module.start && address < module.end;
  });
  return found == last ? nullptr : found;
}

}  // namespace stepmortem
