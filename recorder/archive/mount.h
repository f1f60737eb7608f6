// Tells ArchiveDir from the bare mount point that is left when its file system is not mounted. What
// is written there stays on this node's disk, and is hidden when the file system comes back.
#pragma once

#include "common/base/files.h"
#include "common/config/config.h"
#include "recorder/loop/waiting.h"

namespace stepmortem {

// The mount point of the file system that holds ArchiveDir, or would hold it. It fails if that is
// not the right one: if `known`, the last answer, or a mount point of `fstab` above ArchiveDir is
// not mounted. It can hang, so call it in a child.
Result<std::string> find_archive_mount(const Config& config, const std::string& known,
                                       const std::string& fstab = "/etc/fstab");

// The last answer is kept in the spool, for a recorder that starts before the mount. The result is
// empty if there is none for this ArchiveDir.
std::string recall_archive_mount(const Config& config);
Result<void> remember_archive_mount(const Config& config, const std::string& mount_point);

// The next two read only the kernel's table of mounts.
bool is_mounted(const std::string& mount_point);
// Whether it is the root file system's or the spool's, so that a shared one may yet cover it.
bool is_local_mount(const Config& config, const std::string& mount_point);

// Wakes the recorder when a file system is mounted or unmounted.
class MountChanges {
 public:
  MountChanges();
  void add_waits(Waiting& waiting) const { waiting.on(to_wake_.get(), POLLPRI); }
  // Returns whether the table has changed since the last call.
  bool take();

 private:
  // The kernel reports a change once to each open file, so the poll that wakes uses one report up.
  UniqueFd to_wake_;
  UniqueFd to_ask_;
};

}  // namespace stepmortem
