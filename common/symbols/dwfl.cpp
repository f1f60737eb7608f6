#include "common/symbols/dwfl.h"

#include "common/base/text.h"

namespace stepmortem {

std::string build_id_of(Dwfl_Module* module) {
  Dwarf_Addr bias = 0;
  dwfl_module_getelf(module, &bias);  // libdw reads the id only from a file that it has opened.
  const unsigned char* bytes = nullptr;
  GElf_Addr address = 0;
  const int length = dwfl_module_build_id(module, &bytes, &address);
  return length > 0
             ? to_hex({reinterpret_cast<const char*>(bytes), static_cast<std::size_t>(length)})
             : "";
}

}  // namespace stepmortem
