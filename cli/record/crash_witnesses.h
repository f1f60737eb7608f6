// Joins the witnesses of a crash, so that it is counted once.
#pragma once

#include "cli/record/crashes.h"

namespace stepmortem {

// One crash of a job's process, as the recorder, the exit status and the kernel's log tell of it.
struct WitnessedCrash {
  Duration time{};
  event::TaskCrash seen;
  const Fact<event::TaskStack>* stack = nullptr;
  const Json* kernel_line = nullptr;  // The fields of its finding.
};

std::vector<WitnessedCrash> join_crash_witnesses(const NodeStep& part);

// The findings of a part's log events from one `source`.
std::vector<const Finding*> logged_findings(const NodeStep& part, event::LogSource source,
                                            std::string_view kind);

}  // namespace stepmortem
