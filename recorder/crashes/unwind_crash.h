// Turns the registers and stack bytes that perf copied at a crash into frames.
#pragma once

#include "recorder/loop/rights.h"
#include "recorder/processes/job_process.h"

namespace stepmortem {

struct UnwindRequest {
  const JobProcess& process;
  const SignalSample& fatal;
  const SharedFd& mount_namespace;  // From catch_mount_namespace.
  StepsUser user;
  const std::set<std::string>& known_stacks;  // These need no names.
};

// Call it in a child, which takes the rights of the job's user and answers on `output` with a
// TaskStack: a line without names, and then, since that takes longer, one with them.
void unwind_sample(const UnwindRequest& request, int output);

// A handler on a stack of its own hides the frames that the first signal found.
// This is the signal as that handler got it, or else `fatal`.
const SignalSample& first_delivery(const JobProcess& process, const SignalSample& fatal);

}  // namespace stepmortem
