// Joins the different reports of one crash, so that it is counted once.
#pragma once

#include "cli/record/crashes.h"

namespace stepmortem {

// This is one crash of a job's process, as the recorder, the exit status and the kernel's log
// report it.
struct JoinedCrash {
  Duration time{};
  event::TaskCrash seen;
  const Recorded<event::TaskStack>* stack = nullptr;
  const Finding* kernel_line = nullptr;
};

std::vector<JoinedCrash> join_crash_reports(const NodeStep& node_step);

// Returns the findings of this kind in the step's log events from `source`.
std::vector<const Finding*> logged_findings(const NodeStep& node_step, event::LogSource source,
                                            std::string_view kind);

}  // namespace stepmortem
