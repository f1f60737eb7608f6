// A command that ends within milliseconds, as for a missing library, is gone before the recorder
// can see where its output goes. But the shell made a new file for it in those very milliseconds.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "common/base/clock.h"

namespace stepmortem {

// Returns the files of `owner` in the folder, or one level below it, that were both made and last
// written between these wall times. Call it in a child with the user's rights.
std::vector<std::string> find_files_written(const std::string& folder, uid_t owner, Duration from,
                                            Duration to);

}  // namespace stepmortem
