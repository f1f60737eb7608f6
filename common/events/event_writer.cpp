#include "common/events/event_writer.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/events/event_types.h"

namespace stepmortem {
namespace {

constexpr mode_t kWholeFileMode = 0640;
constexpr mode_t kCutFileMode = 0440;

// Writing past RLIMIT_FSIZE raises SIGXFSZ, which would kill slurmstepd.
bool fits_size_limit(int fd, std::size_t bytes) {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return true;
  struct stat status {};
  return fstat(fd, &status) == 0 && static_cast<rlim_t>(status.st_size) + bytes < limit.rlim_cur;
}

}  // namespace

std::string unique_suffix() {
  static Duration last{};
  last = std::max(uptime(), last + Duration(1));
  return format("{}-{}", getpid(), last.count());
}

Result<void> EventWriter::create_file(const std::string& path) {
  path_ = path;
  file_.reset(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600));
  if (!file_) return errno_error("create", path);
  // Readers try the lock only once the mode is set, so nobody else can hold it yet.
  if (flock(file_.get(), LOCK_EX | LOCK_NB) != 0 || fchmod(file_.get(), kWholeFileMode) != 0) {
    file_.reset();
    return errno_error("lock", path);
  }
  return {};
}

void EventWriter::begin(JsonLine& line, std::string_view type, int sequence) const {
  line.number("format", event::kFormat).text("type", type);
  line.text("node", origin_.node).text("boot", origin_.boot).text("writer", origin_.writer);
  line.number("seq", sequence);
  line.number("time_us", wall_time().count()).number("uptime_us", uptime().count());
  if (!origin_.step) return;
  line.number("job", origin_.step->job).text("step", origin_.step->step);
  line.text("stepd", origin_.step->stepd);
  if (const int count = *restart_count_; count >= 0) line.number("restart", count);
}

bool EventWriter::append(std::string_view line) {
  const int fd = file_.get();
  if (line.empty() || !fits_size_limit(fd, line.size())) {
    errno = EFBIG;
  } else if ((!torn_ || write_all(fd, "\n")) && write_all(fd, line)) {
    torn_ = false;
    return true;
  }
  const int cause = errno;
  torn_ = true;
  fchmod(fd, kCutFileMode);
  errno = cause;
  return false;
}

Result<void> EventWriter::write(std::string_view type, std::string_view members) {
  constexpr std::size_t kRoomForCommonKeys = 2048;
  std::string buffer(std::min(members.size() + kRoomForCommonKeys, event::kMaxLineSize), '\0');
  JsonLine line(buffer.data(), buffer.size());
  begin(line, type);
  if (!append(line.merge(members).finish())) return errno_error("write", path_);
  return {};
}

}  // namespace stepmortem
