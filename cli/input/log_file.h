#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "common/base/result.h"

namespace stepmortem {

// "standard input" for "-".
std::string input_name(const std::string& path);

// Passes a file's content to `take` piece by piece, decompressed if need be. After an error, what
// came before it has been passed. Shows progress if standard error is a terminal.
Result<void> read_input(const std::string& path, const std::function<void(std::string_view)>& take);

}  // namespace stepmortem
