// Reads a file that was named on the command line, whether it holds logs or events.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/files/text_stream.h"
#include "cli/files/unpack.h"

namespace stepmortem {

// Returns the name for messages, which is "standard input" for "-".
std::string input_name(const std::string& path);

using TakeText = std::function<void(const UnpackedFile& file, TextStream& text)>;

// Calls `take` for the file, or for each file in it if it is an archive. Returns what could not be
// read; the text before each error has been passed on. Shows progress on a terminal.
std::vector<Error> read_input(const std::string& path, const TakeText& take);

}  // namespace stepmortem
