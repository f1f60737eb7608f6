#pragma once

#include "cli/summary/crashes.h"

namespace stepmortem {

// One crash of a job's process, as the recorder, the exit status and the kernel's log tell of it.
struct WitnessedCrash {
  Duration time{};
  TaskCrash seen;
  const Fact* stack = nullptr;
  const Json* kernel_line = nullptr;  // The fields of its finding.
};

std::vector<WitnessedCrash> join_crash_witnesses(const NodeStep& part);

// The findings of a part's log events from one `source`, as JSON.
std::vector<const Json*> logged_findings(const NodeStep& part, std::string_view source,
                                         std::string_view kind);

}  // namespace stepmortem
