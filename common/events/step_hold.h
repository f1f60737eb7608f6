// Slurm runs no Epilog while a step of the job lives. A helper that has to be the job's user in
// full thus holds the step back from ending, and gives way at once when it wants to end. Both sides
// use locks on the plugin's file of events, which work with no recorder's loop in between.
#pragma once

namespace stepmortem {

// For the helper, with that file open for reading. It fails if the step is about to end.
bool hold_step(int file);
bool step_wants_to_end(int file);
void release_step(int file);

// For the plugin. It returns when no helper holds the step, and after a second at most.
void wait_for_holders_of_step(int file);

}  // namespace stepmortem
