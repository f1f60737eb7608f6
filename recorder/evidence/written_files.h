// A command that ends within milliseconds, as for a missing library, is gone before the recorder
// can see where its output goes. But its file was last written in those very milliseconds.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "common/base/clock.h"

namespace stepmortem {

// Returns the files of `owner` in the folder, or one level below it, that were last written between
// these wall times. It returns none if there are too many to be one command's. Call it in a child
// with the user's rights.
std::vector<std::string> find_files_written(const std::string& folder, uid_t owner, Duration from,
                                            Duration to);

}  // namespace stepmortem
