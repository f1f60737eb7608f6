// Keeps root from writing into a folder that a user could have prepared.
#pragma once

#include <string>

#include "common/base/result.h"

namespace stepmortem {

// Makes the absolute `path` and its parents where missing, and checks that nobody but root and
// this user can redirect it or plant files in it. Paths below it can then be used by name.
Result<void> make_trusted_directory(const std::string& path);
// Makes the same checks on the part of the path that exists, and creates nothing.
Result<void> check_trusted_directory(const std::string& path);

// Makes a directory inside a trusted one, closed to other users. It inherits its parent's group,
// and so do the files in it.
Result<void> make_private_directory(const std::string& path);

}  // namespace stepmortem
