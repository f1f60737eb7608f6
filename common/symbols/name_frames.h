#pragma once

#include <string>
#include <vector>

#include "common/symbols/frame.h"

namespace stepmortem {

// Adds function, file and line from the files on this machine whose build-id is the recorded one.
// Returns a sentence for each module that could not be used.
std::vector<std::string> name_frames(const std::vector<Stack*>& stacks);

}  // namespace stepmortem
