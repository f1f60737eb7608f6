// Finds the commands of a step's script among its processes.
#pragma once

#include "recorder/processes/process_table.h"

namespace stepmortem {

// Notes where the output of a command goes. Call it soon after the command's exec.
void note_output_files(JobProcess& process, ProcessTable& table);

// Adds the process to its step's commands, if it is one. `ended` is empty if it still runs.
void add_to_commands(JobProcess& process, ProcessTable& table, std::optional<Duration> ended);

}  // namespace stepmortem
