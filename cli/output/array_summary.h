// Prints a job array's tasks, grouped by cause, for `show`.
#pragma once

#include "cli/sources/array_tasks.h"

namespace stepmortem {

std::string array_to_text(const ArraySummary& array, bool full, bool colour);
Json array_to_json(const ArraySummary& array);

// Makes a summary to stand in for the task that has the array's own id, if that task has no record.
Summary array_as_job(const ArraySummary& array);

}  // namespace stepmortem
