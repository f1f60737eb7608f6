// Catches a crash of slurmstepd. All code in this folder may run in a signal handler, so it takes
// no lock and allocates nothing.
#pragma once

#include "common/events/event_writer.h"
#include "spank/signal_safe/recorder_link.h"
#include "spank/signal_safe/unwind.h"

namespace stepmortem {

// From now on a crash of this process is recorded, and then takes the course that it would have
// taken. `writer` and `recorder` must live as long as the process.
void install_crash_handler(EventWriter& writer, RecorderLink& recorder,
                           const Unwinder& unwinder) noexcept;

// Remembers the hook's name, a string literal, for the crash record. It also calls
// wait_for_crash_report().
void note_hook(const char* hook) noexcept;

// Holds this thread while another's crash is being recorded. Without the handler the process
// would be dead by now, so it must not go on to end the step as if all were well.
void wait_for_crash_report() noexcept;

}  // namespace stepmortem
