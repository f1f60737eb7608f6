// Prints a crash and its stack, for `show` and for a bundle.
#pragma once

#include "cli/output/page.h"
#include "cli/record/crashes.h"

namespace stepmortem {

void add_crash(const Crash& crash, Page& page);
void add_build_ids(const Crash& crash, Page& page);

}  // namespace stepmortem
