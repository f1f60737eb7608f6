// How a child gives up root's rights before it opens or parses what a user controls. It also gets a
// limit on its memory, cannot be traced, and is killed just after its time limit.
#pragma once

#include <sys/types.h>

#include "common/base/result.h"

namespace stepmortem {

// Takes all of the user's ids, for good. For a job's user, prefer take_file_rights_of().
Result<void> become_user(uid_t uid, gid_t gid);

enum class MayBecomeUser : bool { kNo, kYes };

// Many an Epilog kills a user's last processes, or fails over them. So this takes the user's ids
// only for access to files, and otherwise runs under a system uid that no account has. It also
// moves to private mounts.
Result<void> take_file_rights_of(uid_t uid, gid_t gid,
                                 MayBecomeUser may_become = MayBecomeUser::kNo);

// Moves this process, if it may, to copies of its mounts. A file that it opens there does not make
// anybody's umount fail.
void take_private_mounts();

}  // namespace stepmortem
