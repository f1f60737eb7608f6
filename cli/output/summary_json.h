// The summary of `show --json` and `list --json`.
#pragma once

#include "cli/output/json_stream.h"
#include "cli/summary/summary.h"

namespace stepmortem {

// Returns the job and its verdict, as `list` prints them.
Json headline_to_json(const Summary& summary);
// Writes one node at a time, so that even a large job needs little memory.
void write_summary_json(const Summary& summary, const WriteText& write,
                        const Json& more_keys = Json::object());

}  // namespace stepmortem
