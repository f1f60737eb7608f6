// Describes how a process ended.
#pragma once

#include <string>

namespace stepmortem {

// Returns "SIGSEGV", or "signal 40" for a signal without a name.
std::string signal_name(int signal);
// True for the signals that a program gets for its own fault, such as SIGSEGV and SIGABRT.
bool is_crash_signal(int signal);
// Returns a text such as "exited with status 1" or "was killed by SIGKILL".
std::string describe_wait_status(int status, bool of_several = false);

}  // namespace stepmortem
