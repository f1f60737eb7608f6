#pragma once

#include "cli/output/page.h"
#include "cli/summary/crashes.h"

namespace stepmortem {

void add_crash(const Crash& crash, Page& page);

}  // namespace stepmortem
