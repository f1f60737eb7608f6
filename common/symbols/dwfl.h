#pragma once

#include <elfutils/libdwfl.h>

#include <memory>
#include <string>

namespace stepmortem {

struct EndDwfl {
  void operator()(Dwfl* session) const { dwfl_end(session); }
};
using DwflSession = std::unique_ptr<Dwfl, EndDwfl>;

// In hex; empty if the module has none.
std::string build_id_of(Dwfl_Module* module);

}  // namespace stepmortem
