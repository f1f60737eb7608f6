#pragma once

#include <sys/types.h>

#include "common/base/clock.h"
#include "common/base/result.h"

namespace stepmortem {

// For a Child that is about to open or parse a user's files: it takes that user's rights for good,
// a limit on its memory, and a timer by which the kernel kills it.
Result<void> become_user(uid_t uid, gid_t gid, Duration time_limit);

// That limit alone: this process may grow by 1 GiB.
void limit_memory_growth();

}  // namespace stepmortem
