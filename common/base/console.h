#pragma once

#include <string_view>

namespace stepmortem {

// Writes to standard output. Foreign text must have gone through printable().
void print(std::string_view text);

// Writes "PROGRAM: MESSAGE" as one escaped line to standard error.
void complain(std::string_view message);

// Whether standard output is a terminal, and NO_COLOR and TERM allow it.
bool terminal_takes_colour();

// Flushes standard output and returns `status`, or `failure` if some output was lost.
int finish_output(int status, int failure);

}  // namespace stepmortem
