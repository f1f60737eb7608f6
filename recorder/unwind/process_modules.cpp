#include "recorder/unwind/process_modules.h"

#include <gelf.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

namespace stepmortem {
namespace {

// The kernel gives every 64-bit process the same vDSO. Its section headers come last.
UniqueFd copy_own_vdso() {
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(getauxval(AT_SYSINFO_EHDR));
  UniqueFd copy(memfd_create("vdso", MFD_CLOEXEC));
  if (header) {
    write_all(copy.get(), {reinterpret_cast<const char*>(header),
                           header->e_shoff + std::size_t{header->e_shnum} * header->e_shentsize});
  }
  return copy;
}

// It goes by the segment that holds the address: with lld, segments differ in how far their address
// is from their place in the file.
std::optional<std::uint64_t> find_load_bias(int fd, std::uint64_t address,
                                            std::uint64_t file_offset) {
  const Owned<Elf, elf_end> elf(elf_begin(fd, ELF_C_READ_MMAP, nullptr));
  std::size_t count = 0;
  if (!elf || elf_getphdrnum(elf.get(), &count) != 0) return std::nullopt;
  for (std::size_t index = 0; index < count; ++index) {
    GElf_Phdr segment;
    if (gelf_getphdr(elf.get(), static_cast<int>(index), &segment) && segment.p_type == PT_LOAD &&
        file_offset - segment.p_offset < segment.p_filesz) {
      return address - (segment.p_vaddr + file_offset - segment.p_offset);
    }
  }
  return std::nullopt;
}

}  // namespace

ProcessModules::ProcessModules(const JobProcess& process, Duration died_at, UniqueFd root)
    : process_(process), died_at_(died_at), root_(std::move(root)) {
  static const Dwfl_Callbacks callbacks = {nullptr, dwfl_standard_find_debuginfo, nullptr, nullptr};
  session_ = begin_dwfl_session(callbacks);
}

const Mappings::value_type* ProcessModules::mapping_at(std::uint64_t address) const {
  const auto after = process_.mappings->upper_bound(address);
  if (after == process_.mappings->begin()) return nullptr;
  return address < std::prev(after)->second.end ? &*std::prev(after) : nullptr;
}

std::string ProcessModules::path_to(const MappedFile& file) const {
  return root_ ? format("/proc/self/fd/{}{}", root_.get(), file.path) : file.path;
}

Result<UniqueFd> ProcessModules::open_file(const Mapping& mapping) const {
  const MappedFile& file = *mapping.file;
  if (file.path == "[vdso]") return copy_own_vdso();
  if (file.copy) return UniqueFd(dup(file.copy.get()));
  auto named = open_regular_file(path_to(file));
  if (!named && named.error().code == ENOENT)
    return Error{file.path + " was gone when the stack was read"};
  if (!named) {
    errno = named.error().code != 0 ? named.error().code : ENOEXEC;
    return errno_error("read", file.path);
  }
  if (!is_the_mapped_file(named->get(), file, mapping.mapped_at, died_at_))
    return Error{file.path + " is not known to be the file that was loaded"};
  return named;
}

Result<Dwfl_Module*> ProcessModules::load(std::uint64_t start, const Mapping& mapping,
                                          std::uint64_t address) {
  // Some libraries are mapped in many pieces, and libdw loses one that is reported twice.
  if (Dwfl_Module* known = dwfl_addrmodule(session(), address)) {
    Dwarf_Addr low = 0;
    Dwarf_Addr high = 0;
    dwfl_module_info(known, nullptr, &low, &high, nullptr, nullptr, nullptr, nullptr);
    if (low <= address && address < high) return known;
  }
  auto file = open_file(mapping);
  was_refused_a_file_ |= !file && file.error().code == EACCES;
  if (!file) return file.error();
  const LastWrite when_opened = last_write_to(file->get());
  const char* path = mapping.file->path.c_str();
  const auto bias = find_load_bias(file->get(), address, address - start + mapping.file_offset);
  if (!bias) return Error{format("{} is not a well-formed ELF file", path)};
  UniqueFd for_libdw(dup(file->get()));
  dwfl_report_begin_add(session());
  Dwfl_Module* module = dwfl_report_elf(session(), path, path, for_libdw.get(), *bias, true);
  dwfl_report_end(session(), nullptr, nullptr);
  if (!module) return Error{format("cannot read {}: {}", path, dwfl_errmsg(-1))};
  for_libdw.release();
  files_.insert_or_assign(path + build_id_of(module), OpenFile{std::move(*file), when_opened});
  return module;
}

Result<void> ProcessModules::locate(std::uint64_t address, Frame& frame) {
  frame.offset = address;
  const auto* entry = mapping_at(address);
  if (!entry) return Error{"the code is in no file"};
  const auto& [start, mapping] = *entry;
  frame.path = mapping.file->path;
  const auto module = load(start, mapping, address);
  Dwarf_Addr bias = 0;
  if (module && dwfl_module_getelf(*module, &bias)) {
    frame.build_id = build_id_of(*module);
    frame.offset = address - bias;
    return {};
  }
  frame.offset = address - start + mapping.file_offset;
  frame.is_file_offset = true;
  return module ? Error{"cannot read " + frame.path} : module.error();
}

bool ProcessModules::calls_function_at(std::uint64_t return_address, std::uint64_t inside) {
  constexpr char kCall = '\xe8';
  constexpr std::uint64_t kCallSize = 5, kLongestPrologue = 32;
  Frame caller;
  if (!locate(return_address, caller)) return false;
  const auto file = files_.find(caller.path + caller.build_id);
  const auto& [start, mapping] = *mapping_at(return_address);
  const auto offset = return_address - kCallSize - start + mapping.file_offset;
  const auto code = file == files_.end()
                        ? ""
                        : read_at(file->second.fd.get(), offset, kCallSize, "").value_or("");
  if (code.size() != kCallSize || code[0] != kCall) return false;
  std::int32_t distance = 0;
  std::memcpy(&distance, &code[1], sizeof distance);

  // A stripped file does not say where a function starts. But the unwind rule for its body starts
  // right after its prologue.
  Dwfl_Module* module = dwfl_addrmodule(session(), inside);
  Dwarf_Addr bias = 0;
  Dwarf_CFI* table = module ? dwfl_module_eh_cfi(module, &bias) : nullptr;
  Dwarf_Frame* found = nullptr;
  if (!table || dwarf_cfi_addrframe(table, inside - bias, &found) != 0) return false;
  const Owned<Dwarf_Frame, std::free> rule(found);
  Dwarf_Addr body = 0;
  dwarf_frame_info(rule.get(), &body, nullptr, nullptr);
  return body + bias - (return_address + static_cast<std::uint64_t>(distance)) <= kLongestPrologue;
}

const ModuleSymbols* ProcessModules::symbols_of(const Frame& frame, SymbolFiles& symbols) const {
  const auto file = files_.find(frame.path + frame.build_id);
  if (file == files_.end() || frame.is_file_offset) return nullptr;
  const auto [known, is_new] = symbols.try_emplace(file->first);
  if (is_new) known->second = ModuleSymbols::read(frame.path, UniqueFd(dup(file->second.fd.get())));
  return known->second ? &*known->second : nullptr;
}

Stack ProcessModules::with_names(const Stack& stack, SymbolFiles& symbols) const {
  constexpr std::size_t kLongestName = 1024, kMostNamedFrames = 128;
  Stack named;
  for (const auto& frame : stack) {
    const ModuleSymbols* module = symbols_of(frame, symbols);
    for (auto& piece : module ? module->name(frame) : Stack{frame}) {
      piece.function.resize(std::min(piece.function.size(), kLongestName));
      piece.file.resize(std::min(piece.file.size(), kLongestName));
      if (named.size() < kMostNamedFrames) named.push_back(std::move(piece));
    }
  }
  return named;
}

std::string ProcessModules::find_overwritten_file() const {
  // A file server's clock may be a little ahead, and a job may load what it has just built.
  constexpr Duration kSkew = std::chrono::seconds(1);
  for (const auto& [start, mapping] : *process_.mappings) {
    const MappedFile& file = *mapping.file;
    struct stat status {};
    if (stat(path_to(file).c_str(), &status) != 0 || status.st_ino != file.inode) continue;
    const Duration written = to_duration(status.st_mtim);
    if (written > mapping.mapped_at + kSkew && written < died_at_ + kSkew) return file.path;
  }
  return "";
}

Result<void> ProcessModules::check_for_writes() const {
  for (const auto& [key, file] : files_) {
    if (last_write_to(file.fd.get()) != file.when_opened)
      return Error{"a file was overwritten while the stack was read"};
  }
  return {};
}

}  // namespace stepmortem
