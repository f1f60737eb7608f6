// Turns the registers and stack bytes that perf copied at a crash into frames.
#pragma once

#include "common/events/recorder_events.h"
#include "recorder/loop/rights.h"
#include "recorder/unwind/unwinder.h"

namespace stepmortem {

// The part that needs root: it enters a container's mounts, if catch_mount_namespace() caught any.
std::unique_ptr<Unwinder> open_unwinder(const JobProcess& process, const SignalSample& fatal,
                                        const SharedFd& mount_namespace);

struct UnwindRequest {
  const JobProcess& process;
  const SignalSample& fatal;
  const std::set<std::string>& known_stacks;  // The record has these with their names already.
};

// Call it in a child with the user's rights. It answers first without names, and then with them,
// since that takes longer.
void unwind_crash(const UnwindRequest& request, Unwinder& unwinder, const UserFork& fork,
                  const Reply<event::TaskStack>& reply);

// A handler on a stack of its own hides the frames that the first signal found.
// This is the signal as that handler got it, or else `fatal`.
const SignalSample& first_delivery(const JobProcess& process, const SignalSample& fatal);

}  // namespace stepmortem
