// Prints stacks for a terminal.
#pragma once

#include "cli/findings/stacks.h"
#include "cli/output/page.h"

namespace stepmortem {

// Adds the frames from `first` on, with short names. With --full, it adds all with their full
// names.
void add_frames(const ThreadStack& thread, std::size_t first, Page& page);

// Adds up to `most` groups of threads, or all with --full.
void add_stacks(const JobStacks& stacks, std::size_t most, Page& page);

// For example: "510 ranks of solver (ranks 0-4,7-511) on cn[1-4], step 0: still for 2 min".
std::string headline_of(const JobStack& stack);

// Returns "MPI_Barrier" for PMPI_Barrier, and "sort<...>" for a template.
std::string short_name_of(const Frame& frame);

}  // namespace stepmortem
