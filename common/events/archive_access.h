// Sets the rights with which the recorder and the command work in ArchiveDir.
#pragma once

#include <functional>

#include "common/config/config.h"

namespace stepmortem {

// Root does `work` as ArchiveUser, since NFS may map root to nobody, and gets its rights back
// afterwards. Other users do it as themselves. This can hang, so call it in a child.
Result<void> work_in_archive(const Config& config, const std::function<Result<void>()>& work);

}  // namespace stepmortem
