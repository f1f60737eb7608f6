// Turns the kernel's segfault line into a function and a source line, for `explain`.
#pragma once

#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/findings/finding.h"

namespace stepmortem {

// The module that a segfault line names is searched for in these places.
struct SymbolSearch {
  // This is searched first, and to any depth. It may be empty.
  std::string tree;
  std::vector<std::string> directories;  // These are searched without their subdirectories.
};

// Returns this machine's directories of programs and libraries.
std::vector<std::string> system_module_directories();

// Adds function, file and line to each segfault whose module can be found. The kernel prints no
// build id, so fields.symbols and the summary say how sure it is that the file is the one that
// crashed. Files are read in a Child.
void name_crash_sites(std::vector<Finding>& findings, const SymbolSearch& search,
                      Deadline deadline);

}  // namespace stepmortem
