// Answers one user's query, in a child of `stepmortem serve`.
#pragma once

#include "common/config/config.h"

namespace stepmortem {

// Ends the reply on the user's socket, with success or an error. A short message never blocks.
void send_outcome(int client, const Result<void>& outcome);

constexpr const char* kArchiveHangs = "the records do not answer; try again later";

// Gives up root's rights before it reads a byte of the query. Returns whether the archive hung.
bool answer_query(Config config, int client, uid_t asker);

}  // namespace stepmortem
