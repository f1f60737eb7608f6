// The Python frames of living processes, from py-spy.
#pragma once

#include <map>

#include "common/base/clock.h"
#include "common/base/result.h"
#include "common/symbols/frame.h"

namespace stepmortem {

// Returns its path, or an empty string if it is not installed.
std::string find_py_spy();

using PythonThreads = std::map<pid_t, Stack>;  // The key is the thread's id.

// Returns the frames by process. Call it in a child that is the processes' user in full.
std::map<pid_t, Result<PythonThreads>> read_python_frames(const std::vector<pid_t>& processes,
                                                          Deadline deadline);

// Parses what "py-spy dump --json" printed.
PythonThreads parse_py_spy_dump(std::string_view dump, pid_t process);

// Puts the Python frames before the interpreter's first frame.
Stack with_python_frames(Stack stack, const Stack& python);

}  // namespace stepmortem
