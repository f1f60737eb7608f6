#pragma once

#include <string>

#include "cli/summary/summary.h"

namespace stepmortem {

// Verdict, evidence and next step, on about one screen unless `full`.
std::string summary_to_text(const Summary& summary, bool full);

// The name if the job's environment gave one, and always the uid, which cannot be forged.
std::string describe_user(const Summary& summary);

}  // namespace stepmortem
