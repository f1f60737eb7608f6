#include "spank/task_page.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <optional>

namespace stepmortem {

namespace {

// This does not ask the file's server, which may be out of reach.
std::optional<std::int64_t> size_of_regular_file(int fd) {
  struct statx file {};
  if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_SIZE, &file) != 0 ||
      !S_ISREG(file.stx_mode))
    return std::nullopt;
  return static_cast<std::int64_t>(file.stx_size);
}

void note_file(std::optional<std::int64_t> size, const char* link, TaskPage::OutputFile& file) {
  if (!size) return;
  file.size = *size;
  if (readlink(link, file.path, sizeof file.path - 1) == sizeof file.path - 1) file.path[0] = '\0';
}

}  // namespace

void TaskPage::note_output_files() {
  const auto error_size = size_of_regular_file(STDERR_FILENO);
  const auto output_size = size_of_regular_file(STDOUT_FILENO);
  if ((!error_size && !output_size) || claimed.exchange(true)) return;
  note_file(error_size, "/proc/self/fd/2", standard_error);
  note_file(output_size, "/proc/self/fd/1", standard_output);
}

}  // namespace stepmortem
