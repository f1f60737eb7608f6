#pragma once

#include "cli/summary/summary.h"

namespace stepmortem {

// Adds names from this machine's files and from `symbols_dir`, and a note for what has none.
void name_crash_frames(Summary& summary, const std::string& symbols_dir);

}  // namespace stepmortem
