#include "common/logs/node/log_tail.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "common/base/files.h"

namespace stepmortem {

Result<LogTail> read_log_tail(const std::string& path, std::uint64_t offset, std::size_t limit) {
  const auto fd = open_regular_file(path);
  if (!fd) return fd.error();
  struct stat status {};
  if (fstat(fd->get(), &status) != 0) return errno_error("read", path);
  const auto size = static_cast<std::uint64_t>(status.st_size);
  if (offset > size) offset = 0;
  LogTail tail;
  tail.is_cut = size - offset > limit;
  if (tail.is_cut) offset = size - limit;

  tail.text.resize(size - offset);
  std::size_t filled = 0;
  while (filled < tail.text.size()) {
    const ssize_t got =
        TEMP_FAILURE_RETRY(pread(fd->get(), &tail.text[filled], tail.text.size() - filled,
                                 static_cast<off_t>(offset + filled)));
    if (got < 0) return errno_error("read", path);
    if (got == 0) break;
    filled += static_cast<std::size_t>(got);
  }
  tail.text.resize(filled);
  if (tail.is_cut) tail.text.erase(0, tail.text.find('\n') + 1);
  return tail;
}

}  // namespace stepmortem
