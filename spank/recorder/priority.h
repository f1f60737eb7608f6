// Lets the recorder's loop run as soon as it is woken, on a node whose every CPU is busy: crashes
// wait in a ring of limited size. Its children get no such favour, and a loop that runs on for
// half a second loses it.
#pragma once

#include <sys/types.h>

namespace stepmortem {

void take_priority_over_jobs();
// False where the kernel refused, and the loop has only the best nice value.
bool has_real_time_priority();
// For a child for which the loop waits.
void share_priority_with(pid_t child);

}  // namespace stepmortem
