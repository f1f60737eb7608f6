// The client's side of UserQueries: `show` and `list` for a user who may not read the records.
#pragma once

#include "cli/commands/serve/query.h"

namespace stepmortem {

// True if this node answers users' queries, and the caller is not an admin.
bool must_ask_server(const Config& config);

// Returns the output to print, or the error to show to the user.
Result<std::string> send_query(const Config& config, const Query& query);
// Sends the query, prints the answer, and returns the program's exit status.
int ask_server(const Config& config, const Query& query);

}  // namespace stepmortem
