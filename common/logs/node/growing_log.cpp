#include "common/logs/node/growing_log.h"

#include <sys/stat.h>

#include <algorithm>
#include <optional>
#include <set>

#include "common/base/checksum.h"
#include "common/base/files.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

constexpr std::uint64_t kFingerprintBytes = 256;
constexpr std::uint64_t kBlockBytes = 65536;
constexpr std::uint64_t kMaxNewBytes = std::uint64_t{32} << 20;

struct LogFile {
  std::string path;
  UniqueFd fd;
  std::uint64_t inode = 0;
  // This is the size when it was opened, so that a busy writer cannot keep us reading.
  std::uint64_t size = 0;
  time_t written_at = 0;
};

Result<LogFile> open_log(const std::string& path) {
  auto fd = open_regular_file(path);
  if (!fd) return fd.error();
  struct stat status {};
  if (fstat(fd->get(), &status) != 0) return errno_error("read", path);
  return LogFile{path, std::move(*fd), status.st_ino, static_cast<std::uint64_t>(status.st_size),
                 status.st_mtime};
}

Result<std::string> read_range(const LogFile& file, std::uint64_t begin, std::uint64_t end) {
  return read_at(file.fd.get(), begin, end - begin, file.path);
}

FilePosition position_in(const LogFile& file, std::uint64_t offset) {
  const auto before = read_range(file, offset - std::min(offset, kFingerprintBytes), offset);
  return {file.inode, offset, checksum(before.value_or(""))};
}

bool has_content_of(const LogFile& file, const FilePosition& position) {
  return position.offset <= file.size &&
         position_in(file, position.offset).fingerprint == position.fingerprint;
}

std::uint64_t line_start_before(const LogFile& file, std::uint64_t offset) {
  const std::uint64_t begin = offset - std::min(offset, kBlockBytes);
  const auto newline = read_range(file, begin, offset).value_or("").rfind('\n');
  if (newline != std::string::npos) return begin + newline + 1;
  return begin == 0 ? 0 : offset;
}

// Returns the file that `position` is in, if that was renamed, or else a copy of it.
std::optional<LogFile> find_rotated(const GrowingLog& log, const FilePosition& position) {
  std::optional<LogFile> copy;
  for (const auto& name : list_directory(log.directory).value_or({})) {
    if (!starts_with(name, log.rotated_prefix)) continue;
    auto file = open_log(log.directory + "/" + name);
    if (!file || !has_content_of(*file, position)) continue;
    if (file->inode == position.inode) return std::move(*file);
    if (position.offset > 0 && (!copy || file->size > copy->size)) copy = std::move(*file);
  }
  return copy;
}

// A newer file may be a copy, whose lines would count twice, so it is named and not read.
void note_files_between(const GrowingLog& log, const LogFile& rotated, const LogFile& current,
                        std::vector<std::string>& notices) {
  std::set<std::uint64_t> seen{rotated.inode, current.inode};
  for (const auto& name : list_directory(log.directory).value_or({})) {
    if (!starts_with(name, log.rotated_prefix)) continue;
    const auto file = open_log(log.directory + "/" + name);
    if (file && file->written_at > rotated.written_at && seen.insert(file->inode).second) {
      notices.push_back(
          format("{} came and went between two readings, and was not read", file->path));
    }
  }
}

struct FilePass {
  FilePosition position;
  bool reached_end = false;
};

Result<FilePass> read_from(const LogFile& file, std::uint64_t offset, Deadline deadline,
                           const std::function<void(std::string_view)>& take,
                           std::vector<std::string>& notices) {
  if (file.size - offset > kMaxNewBytes) {
    const auto resumed = std::max(offset, line_start_before(file, file.size - kMaxNewBytes));
    notices.push_back(
        format("{} grew too fast: {} bytes were skipped", file.path, resumed - offset));
    offset = resumed;
  }
  while (offset < file.size) {
    if (deadline.passed()) {
      notices.push_back(format("the time ran out before the end of {}", file.path));
      return FilePass{position_in(file, offset), false};
    }
    auto block = read_range(file, offset, std::min(file.size, offset + kBlockBytes));
    if (!block) return block.error();
    const auto last_break = block->rfind('\n');
    // The last line is still being written.
    if (last_break == std::string::npos && block->size() < kBlockBytes) break;
    if (last_break != std::string::npos) block->resize(last_break + 1);
    take(*block);
    offset += block->size();
  }
  return FilePass{position_in(file, offset), true};
}

}  // namespace

Result<FilePosition> position_before_end(const GrowingLog& log, std::uint64_t distance) {
  const auto file = open_log(log.directory + "/" + log.name);
  if (!file) return file.error();
  return position_in(*file, line_start_before(*file, file->size - std::min(file->size, distance)));
}

Result<FilePosition> read_growing_log(const GrowingLog& log, const FilePosition& from,
                                      Deadline deadline,
                                      const std::function<void(std::string_view)>& take,
                                      std::vector<std::string>& notices) {
  const auto current = open_log(log.directory + "/" + log.name);
  if (!current) return current.error();
  std::uint64_t offset = 0;
  if (current->inode == from.inode && has_content_of(*current, from)) {
    offset = from.offset;
  } else if (from.inode != 0) {
    const auto rotated = find_rotated(log, from);
    if (!rotated) {
      notices.push_back(
          format("{} was replaced, and the old file's end was not found", current->path));
    } else if (rotated->inode == current->inode) {
      offset = from.offset;
    } else {
      const auto pass = read_from(*rotated, from.offset, deadline, take, notices);
      if (!pass) return pass.error();
      if (!pass->reached_end) return pass->position;
      note_files_between(log, *rotated, *current, notices);
    }
  }
  const auto pass = read_from(*current, offset, deadline, take, notices);
  if (!pass) return pass.error();
  return pass->position;
}

Result<LogTail> read_log_tail(const std::string& path, std::uint64_t offset, std::size_t limit) {
  const auto file = open_log(path);
  if (!file) return file.error();
  if (offset > file->size) offset = 0;
  const bool is_cut = file->size - offset > limit;
  const auto text = read_range(*file, is_cut ? file->size - limit : offset, file->size);
  if (!text) return text.error();
  return LogTail{text->substr(is_cut ? text->find('\n') + 1 : 0), is_cut};
}

}  // namespace stepmortem
