// Finds the function and source line of an address, with libdw.
#pragma once

#include <elfutils/libdwfl.h>

#include <optional>
#include <string>

#include "common/base/files.h"
#include "common/symbols/frame.h"

namespace stepmortem {

using DwflSession = Owned<Dwfl, dwfl_end>;
// The session never asks the network for debug files.
DwflSession begin_dwfl_session(const Dwfl_Callbacks& callbacks);
// Returns the id in hex, or an empty text if the module has none.
std::string build_id_of(Dwfl_Module* module);

// Holds the symbols of one ELF file, and of its separate debug file if that is installed. Reading
// may hang or crash on a bad file or mount, so use it inside a Child.
class ModuleSymbols {
 public:
  static std::optional<ModuleSymbols> open(const std::string& path);
  static std::optional<ModuleSymbols> read(const std::string& path, UniqueFd file);

  std::string build_id() const { return build_id_of(module_); }
  // Returns one frame for each call that was inlined at this address, and then the frame itself,
  // with their functions and lines.
  Stack name(const Frame& frame) const;
  // Uses only the symbol table, which is much quicker. Returns an empty text if that has no name.
  std::string symbol_of(const Frame& frame) const;

 private:
  ModuleSymbols(DwflSession session, Dwfl_Module* module)
      : session_(std::move(session)), module_(module) {}

  DwflSession session_;
  Dwfl_Module* module_;
};

}  // namespace stepmortem
