// Joins the witnesses of a crash, so that it is counted once.
#pragma once

#include "cli/record/crashes.h"

namespace stepmortem {

// One crash of a job's process, as the recorder, the exit status and the kernel's log tell of it.
struct JoinedCrash {
  Duration time{};
  event::TaskCrash seen;
  const Recorded<event::TaskStack>* stack = nullptr;
  const Finding* kernel_line = nullptr;
};

std::vector<JoinedCrash> join_crash_reports(const NodeStep& node_step);

// The findings of a part's log events from one `source`.
std::vector<const Finding*> logged_findings(const NodeStep& node_step, event::LogSource source,
                                            std::string_view kind);

}  // namespace stepmortem
