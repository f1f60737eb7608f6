// An array's tasks by cause, as `show` prints them.
#pragma once

#include "cli/sources/array_tasks.h"

namespace stepmortem {

std::string array_to_text(const ArraySummary& array, bool full, bool colour);
Json array_to_json(const ArraySummary& array);

// Stands in for the task that has the array's own id, where that has no record.
Summary array_as_job(const ArraySummary& array);

}  // namespace stepmortem
