// Answers one user's query, in a child of `stepmortem serve`.
#pragma once

#include <functional>

#include "common/config/config.h"

namespace stepmortem {

// Ends the reply on the user's socket, with success or an error. A short message never blocks.
void send_outcome(int client, const Result<void>& outcome);

constexpr const char* kArchiveHangs = "the records do not answer; try again later";

// Gives up root's rights before it reads a byte of the query. If the archive hangs, it calls
// `report_hang` before the user hears of that, so that the user's next query is refused already.
void answer_query(Config config, int client, uid_t asker, const std::function<void()>& report_hang);

}  // namespace stepmortem
