#include "common/events/event_writer.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "common/base/trusted_directory.h"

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

Result<void> create_job_file(const Config& config, const StepId& step, EventWriter& writer) {
  const auto directory = job_directory(config, step.job);
  if (auto made = make_private_directory(jobs_directory(config)); !made) return made;
  if (auto made = make_private_directory(directory); !made) return made;
  return writer.create_file(step_file_path(config, step, writer.origin().writer));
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
  event::Envelope envelope{event::kFormat, type,     origin_.node, origin_.boot,
                           origin_.writer, sequence, wall_time(),  uptime()};
  if (const auto& step = origin_.step) {
    envelope.job = step->job;
    envelope.step = step->step;
    envelope.stepd = step->stepd;
    if (const int count = *restart_count_; count >= 0) envelope.restart = count;
  }
  line.add_keys_of(envelope);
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
  begin(line, type, sequence_++);
  if (!append(line.merge(members).finish())) return errno_error("write", path_);
  return {};
}

std::string step_file_path(const Config& config, const StepId& step, std::string_view writer) {
  return format("{}/{}.{}{}", job_directory(config, step.job), step.step, writer,
                event::kEventFileSuffix);
}

Result<void> create_event_file(const Config& config, EventWriter& writer) {
  if (auto made = make_trusted_directory(config.spool_dir); !made) return made;
  if (const auto& step = writer.origin().step) {
    auto created = create_job_file(config, *step, writer);
    // Retention may have removed the job's directory while it was still empty.
    if (!created && created.error().code == ENOENT) return create_job_file(config, *step, writer);
    return created;
  }
  const auto directory = node_events_directory(config);
  if (auto made = make_private_directory(directory); !made) return made;
  return writer.create_file(
      format("{}/{}{}", directory, writer.origin().writer, event::kEventFileSuffix));
}

Result<std::string> link_open_step(const Config& config, const StepId& step,
                                   const std::string& file) {
  const auto directory = open_steps_directory(config);
  auto link = format("{}/{}.plugin-{}", directory, step.job, step.stepd);
  if (!make_private_directory(directory) ||
      (symlink(file.c_str(), link.c_str()) != 0 && errno != EEXIST))
    return errno_error("create", link);
  return link;
}

}  // namespace stepmortem
