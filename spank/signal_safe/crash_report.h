// Writes the events of slurmstepd's crash. The functions share one static buffer, so only one
// thread may call them.
#pragma once

#include <sys/types.h>
#include <ucontext.h>

#include <csignal>

#include "common/events/event_writer.h"
#include "spank/signal_safe/unwind.h"

namespace stepmortem {

struct CrashSite {
  const siginfo_t& signal;
  const ucontext_t& context;
  pid_t thread;
  const char* last_hook;
};

void write_crash_event(EventWriter& writer, const CrashSite& site);
void write_stack_event(EventWriter& writer, const RawStack& stack);

}  // namespace stepmortem
