// Stacks for a terminal.
#pragma once

#include "cli/findings/stacks.h"
#include "cli/output/page.h"

namespace stepmortem {

// From `first` on, with short names, unless the page is full.
void add_frames(const ThreadStack& thread, std::size_t first, Page& page);

// Up to `most` groups, unless the page is full.
void add_stacks(const JobStacks& stacks, std::size_t most, Page& page);

// "510 ranks (0-4,6-511) of solver on cn[1-4], step 0: still for 2 min".
std::string headline_of(const JobStack& stack);

// "MPI_Barrier" for PMPI_Barrier, and "sort<...>" for a template.
std::string short_name_of(const Frame& frame);

}  // namespace stepmortem
