#include "common/symbols/module_symbols.h"

#include <cxxabi.h>
#include <dwarf.h>

#include <cstdlib>

namespace stepmortem {
namespace {

std::string readable_name(const char* symbol) {
  if (!symbol) return "";
  std::string name(split(symbol, '@').front());  // This drops the symbol's version.
  if (!starts_with(name, "_Z")) return name;
  const Owned<char, std::free> demangled(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr));
  return demangled ? demangled.get() : name;
}

std::string symbol_at(Dwfl_Module* module, Dwarf_Addr address) {
  GElf_Off offset = 0;
  GElf_Sym symbol{};
  const char* name =
      dwfl_module_addrinfo(module, address, &offset, &symbol, nullptr, nullptr, nullptr);
  // libdw falls back to the nearest label before the address, which would be a guess.
  return offset < symbol.st_size ? readable_name(name) : "";
}

std::string function_name(Dwarf_Die* function) {
  Dwarf_Attribute attribute;
  const char* name =
      dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
  return readable_name(name && starts_with(name, "_Z") ? name : dwarf_diename(function));
}

void move_to_call_site(Frame& frame, Dwarf_Die* unit, Dwarf_Die* inlined) {
  frame.file.clear();
  frame.line = 0;
  Dwarf_Attribute attribute;
  Dwarf_Word file = 0;
  Dwarf_Word line = 0;
  Dwarf_Files* files = nullptr;
  if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) != 0 ||
      dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) != 0 ||
      dwarf_getsrcfiles(unit, &files, nullptr) != 0) {
    return;
  }
  if (const char* path = dwarf_filesrc(files, file, nullptr, nullptr)) frame.file = path;
  frame.line = static_cast<int>(line);
}

// Finds the functions whose code holds `address`, outermost first. dwarf_getscopes does not look
// inside namespaces, where clang puts its functions.
bool find_functions(Dwarf_Die* scope, Dwarf_Addr address, std::vector<Dwarf_Die>& found) {
  Dwarf_Die child;
  for (int rest = dwarf_child(scope, &child); rest == 0; rest = dwarf_siblingof(&child, &child)) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_namespace || tag == DW_TAG_module) {
      if (find_functions(&child, address, found)) return true;
    } else if (dwarf_haspc(&child, address) == 1) {
      if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) found.push_back(child);
      find_functions(&child, address, found);
      return true;
    }
  }
  return false;
}

// dwfl_module_addrdie needs .debug_aranges, which clang leaves out. It also returns a neighbouring
// unit for code that has no debug data.
std::optional<Dwarf_Die> find_unit(Dwarf* debug, Dwarf_Addr address) {
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  while (dwarf_get_units(debug, unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
    if (dwarf_haspc(&die, address) == 1) return die;
  }
  return std::nullopt;
}

}  // namespace

DwflSession begin_dwfl_session(const Dwfl_Callbacks& callbacks) {
  unsetenv("DEBUGINFOD_URLS");
  return DwflSession(dwfl_begin(&callbacks));
}

std::string build_id_of(Dwfl_Module* module) {
  Dwarf_Addr bias = 0;
  dwfl_module_getelf(module, &bias);  // libdw reads the id only from a file that it has opened.
  const unsigned char* bytes = nullptr;
  GElf_Addr address = 0;
  const int length = dwfl_module_build_id(module, &bytes, &address);
  if (length <= 0) return "";
  return to_hex({reinterpret_cast<const char*>(bytes), static_cast<std::size_t>(length)});
}

std::optional<ModuleSymbols> ModuleSymbols::open(const std::string& path) {
  auto file = open_regular_file(path);
  return file ? read(path, std::move(*file)) : std::nullopt;
}

std::optional<ModuleSymbols> ModuleSymbols::read(const std::string& path, UniqueFd file) {
  static const Dwfl_Callbacks callbacks = {nullptr, dwfl_standard_find_debuginfo,
                                           dwfl_offline_section_address, nullptr};
  DwflSession session = begin_dwfl_session(callbacks);
  if (!file || !session) return std::nullopt;
  // With no load bias, addresses are the file's own.
  Dwfl_Module* module =
      dwfl_report_elf(session.get(), path.c_str(), path.c_str(), file.get(), 0, true);
  if (!module) return std::nullopt;
  file.release();  // libdw closes it.
  dwfl_report_end(session.get(), nullptr, nullptr);
  return ModuleSymbols(std::move(session), module);
}

std::string ModuleSymbols::symbol_of(const Frame& frame) const {
  return symbol_at(module_, frame.offset - (frame.is_return_address ? 1 : 0));
}

Stack ModuleSymbols::name(const Frame& frame) const {
  const Dwarf_Addr address = frame.offset - (frame.is_return_address ? 1 : 0);
  Frame outer = frame;
  outer.function = symbol_at(module_, address);

  Stack named;
  Dwarf_Addr bias = 0;
  Dwarf* debug = dwfl_module_getdwarf(module_, &bias);
  if (auto unit = debug ? find_unit(debug, address - bias) : std::nullopt) {
    Dwarf_Line* line = dwarf_getsrc_die(&*unit, address - bias);
    if (const char* file = line ? dwarf_linesrc(line, nullptr, nullptr) : nullptr) {
      outer.file = file;
      dwarf_lineno(line, &outer.line);
    }
    std::vector<Dwarf_Die> functions;
    find_functions(&*unit, address - bias, functions);
    for (; functions.size() > 1; functions.pop_back()) {
      Frame& inner = named.emplace_back(outer);
      inner.function = function_name(&functions.back());
      inner.inlined = true;
      move_to_call_site(outer, &*unit, &functions.back());
    }
    if (outer.function.empty() && !functions.empty()) {
      outer.function = function_name(functions.data());
    }
  }
  named.push_back(outer);
  return named;
}

}  // namespace stepmortem
