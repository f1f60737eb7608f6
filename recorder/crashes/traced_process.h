// Lets libdw walk the stacks of a process whose threads the caller has stopped with ptrace.
#pragma once

#include "common/symbols/module_symbols.h"

namespace stepmortem {

// Returns null if the process cannot be read, and dwfl_errmsg() says why.
DwflSession open_traced_process(pid_t pid);

// Returns how much could be read.
std::size_t read_memory(pid_t pid, std::uintptr_t address, void* into, std::size_t size);

}  // namespace stepmortem
