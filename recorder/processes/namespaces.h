// The mount and pid namespaces of jobs' processes. The recorder keeps no mount namespace of a
// living process: that would put off the end of its mounts, and so the writing back of a
// container's image and the exit of its FUSE helper, until after the job has gone on.
#pragma once

#include "recorder/processes/process_table.h"

namespace stepmortem {

// These three do not wait for a process that is stuck, so the recorder's loop may call them.

// The id that a process or thread has in its own pid namespace; empty if it is gone.
std::optional<pid_t> read_own_pid(pid_t pid);
// Notes the process's mount namespace and own pid, if it still exists.
void note_namespaces(JobProcess& process);
// Takes hold of a dying process's mount namespace, through that process or another that shares it.
// The result is null if the namespace is the recorder's or is gone. Otherwise it is a socket with
// the namespace in a message, so that the child that receives it has the last reference: letting go
// of that unmounts, which can hang.
SharedFd catch_mount_namespace(const JobProcess& process, ProcessTable& table);

// Call it in a child that is still root. It opens the root directory of a private copy of a caught
// namespace, so that open files do not make the job's mounts busy. The copy lasts as long as the
// child.
UniqueFd open_root_of_caught_namespace(int message);

// The same for living processes, with one copy of each namespace. To open files through
// /proc/PID/root instead would make a job's umount fail when the process has exited meanwhile.
class LivingRoots {
 public:
  // The result is empty if the thread's mounts are the node's.
  UniqueFd open_root_of(pid_t thread);

 private:
  std::map<std::string, UniqueFd> copies_;  // By the namespace's name.
};

}  // namespace stepmortem
