// Lets the recorder's loop run as soon as it is woken, on a node whose every CPU is busy: crashes
// wait in a ring of limited size. Its children do not inherit that, and a loop that runs on for
// half a second loses it.
#pragma once

#include <sys/types.h>

#include <string>

namespace stepmortem {

void take_priority_over_jobs();
// It is false where the kernel refused, and the loop has only the best nice value.
bool has_real_time_priority();
// Call it for a child that the loop waits for.
void share_priority_with(pid_t child);

// To read a process's memory, or its stat, status, maps or environ, takes a reference to all that
// it has mapped. If the reader is preempted there and the process exits, its program stays open,
// and the umount that a script runs next fails. So a child has real-time priority for such a read.
class UnpreemptedRead {
 public:
  UnpreemptedRead();
  UnpreemptedRead(const UnpreemptedRead&) = delete;
  UnpreemptedRead& operator=(const UnpreemptedRead&) = delete;
  ~UnpreemptedRead();

 private:
  int former_policy_;
  bool is_raised_;
};

// Reads one of those files in that way. The result is empty if the file cannot be read.
std::string read_file_of_process(const std::string& path, std::size_t limit);

}  // namespace stepmortem
