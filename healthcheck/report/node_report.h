// Leaves what this run found where `stepmortem fleet` can get it.
#pragma once

#include "healthcheck/checks/run_checks.h"

namespace stepmortem {

// Writes the report into RunDir.
Result<void> leave_report(const Config& config, const Snapshot& fabric, const CheckResult& result,
                          const SavedState& saved);

// Returns whether the archive should get this run's report even if nothing has changed.
bool is_turn_to_archive_report(const Config& config, const SavedState& saved);

// Sends the recorder one message, if it is there. It never blocks.
void tell_recorder(const Config& config, std::string_view message);

// Asks the recorder to copy the report and the history, because writing to the archive can hang. It
// never blocks.
void have_report_archived(const Config& config);

}  // namespace stepmortem
