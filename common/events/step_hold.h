// Keeps a step from ending while one of the recorder's children runs wholly as the job's user.
// Slurm runs no Epilog while a step of the job lives, so the Epilog never meets such a child. The
// child lets go at once when the step wants to end. Both sides use locks on the plugin's file of
// events, which work without the recorder's main loop.
#pragma once

namespace stepmortem {

// The child calls these, with that file open for reading. hold_step() fails if the step is about to
// end.
bool hold_step(int file);
bool step_wants_to_end(int file);
void release_step(int file);

// The plugin calls this at the step's end. It returns when no child holds the step, or after a
// second.
void wait_for_holders_of_step(int file);

}  // namespace stepmortem
