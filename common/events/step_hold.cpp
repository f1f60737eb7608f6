#include "common/events/step_hold.h"

#include <fcntl.h>

#include "common/base/clock.h"

namespace stepmortem {
namespace {

// Each side locks its own byte and then tests the other's, so at least one of them sees the other.
constexpr off_t kHelpersByte = 0, kPluginsByte = 1;

bool set_lock(int file, off_t byte, short type) {
  struct flock lock = {type, SEEK_SET, byte, 1, 0};
  return fcntl(file, F_OFD_SETLK, &lock) == 0;
}

bool is_locked(int file, off_t byte) {
  struct flock lock = {F_WRLCK, SEEK_SET, byte, 1, 0};
  return fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

}  // namespace

bool hold_step(int file) {
  return set_lock(file, kHelpersByte, F_RDLCK) && !step_wants_to_end(file);
}

bool step_wants_to_end(int file) {
  return is_locked(file, kPluginsByte);
}

void release_step(int file) {
  set_lock(file, kHelpersByte, F_UNLCK);
}

void wait_for_holders_of_step(int file) {
  if (!set_lock(file, kPluginsByte, F_WRLCK)) return;
  const auto deadline = Deadline::after(std::chrono::seconds(1));
  while (is_locked(file, kHelpersByte) && !deadline.passed())
    sleep_for(std::chrono::milliseconds(1));
}

}  // namespace stepmortem
