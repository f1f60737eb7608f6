// Reads the events that are given to `show` or `bundle` in a file or on standard input.
#pragma once

#include <string>

#include "cli/files/line_sink.h"
#include "common/base/result.h"

namespace stepmortem {

// `path` is "-", a bundle or a file of events, in any compression and encoding. Input that is empty
// or binary gives an error that says so.
Result<void> read_event_input(const std::string& path, const LineSink& sink);

}  // namespace stepmortem
