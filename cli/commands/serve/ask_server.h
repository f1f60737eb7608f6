// How `show` and `list` work for a user who may not read the records.
#pragma once

#include "cli/commands/serve/query.h"

namespace stepmortem {

// Whether this user is no admin, and this node answers users.
bool must_ask_server(const Config& config);

// Returns what is to be printed.
Result<std::string> send_query(const Config& config, const Query& query);
// Prints it, and returns the program's exit status.
int ask_server(const Config& config, const Query& query);

}  // namespace stepmortem
