// Standard output and error, for the command, the recorder and the health check.
#pragma once

#include <string_view>

#include "common/base/result.h"

namespace stepmortem {

// Writes to standard output. Text that we did not write must have gone through printable().
void print(std::string_view text);

// Writes "PROGRAM: MESSAGE" as one escaped line to standard error.
void complain(std::string_view message);
// Complains of an error that ends the program, and returns `status`.
int give_up(const Error& error, int status);

// True if standard output is a terminal, and NO_COLOR and TERM allow colour.
bool terminal_takes_colour();

// Flushes standard output and returns `status`, or `failure` if some output was lost.
int finish_output(int status, int failure);

}  // namespace stepmortem
