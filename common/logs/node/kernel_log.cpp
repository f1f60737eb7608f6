#include "common/logs/node/kernel_log.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "common/base/text.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMaxRecordBytes = 16384;  // The kernel's own limit is half of this.
// This is several times the largest ring buffer in use, so only an endless flood reaches it.
constexpr std::uint64_t kMaxKernelLogBytes = std::uint64_t{256} << 20;
constexpr unsigned kLevelsPerFacility = 8;

// A record is "PRIORITY,SEQUENCE,MICROSECONDS,FLAGS;TEXT". No program can write with facility 0.
std::optional<KernelRecord> parse_record(std::string_view line) {
  const auto semicolon = line.find(';');
  auto header = line.substr(0, semicolon);
  const auto priority = parse_integer<unsigned>(take_field(header, ','));
  const auto sequence = parse_integer<std::uint64_t>(take_field(header, ','));
  const auto micros = parse_integer<std::int64_t>(take_field(header, ','));
  if (semicolon == line.npos || !priority || !sequence || !micros) return std::nullopt;
  const auto flags = take_field(header, ',');
  const bool is_from_program = *priority >= kLevelsPerFacility;
  return KernelRecord{*sequence, Duration(*micros),
                      !is_from_program && flags != "c" && flags != "+", is_from_program,
                      line.substr(semicolon + 1)};
}

void take_record_line(std::string_view line, std::uint64_t first_sequence, KernelLogPass& pass,
                      const std::function<void(const KernelRecord&)>& take) {
  // Indented lines hold a record's properties, such as "SUBSYSTEM=".
  if (line.empty() || line[0] == ' ') return;
  const auto record = parse_record(line);
  if (!record) {
    ++pass.malformed_lines;
    return;
  }
  const std::uint64_t expected = std::max(pass.next_sequence, first_sequence);
  pass.next_sequence = std::max(pass.next_sequence, record->sequence + 1);
  if (record->sequence < first_sequence) return;
  if (record->sequence > expected) pass.lost_records += record->sequence - expected;
  take(*record);
}

}  // namespace

Result<UniqueFd> open_kernel_log(const std::string& path) {
  UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  struct stat status {};
  if (!fd || fstat(fd.get(), &status) != 0) return errno_error("read", path);
  if (!S_ISREG(status.st_mode) && !S_ISCHR(status.st_mode)) {
    return Error{format("cannot read {}: neither a device nor a regular file", path)};
  }
  return fd;
}

Result<KernelLogPass> read_kernel_log(const std::string& path, std::uint64_t first_sequence,
                                      Deadline deadline,
                                      const std::function<void(const KernelRecord&)>& take) {
  const auto file = open_kernel_log(path);
  if (!file) return file.error();
  return continue_kernel_log(file->get(), first_sequence, deadline, take);
}

Result<KernelLogPass> continue_kernel_log(int fd, std::uint64_t first_sequence, Deadline deadline,
                                          const std::function<void(const KernelRecord&)>& take) {
  KernelLogPass pass;
  std::string unread;
  char buffer[kMaxRecordBytes];
  for (std::uint64_t total = 0; total < kMaxKernelLogBytes && !deadline.passed();) {
    const ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer, sizeof buffer));
    // Unread records were overwritten. The next sequence number shows how many.
    if (got < 0 && errno == EPIPE) continue;
    if (got < 0 && errno != EAGAIN) return errno_error("read", "the kernel's log");
    pass.reached_end = got <= 0;
    if (pass.reached_end) break;
    total += static_cast<std::uint64_t>(got);
    take_lines(unread.append(buffer, static_cast<std::size_t>(got)),
               [&](std::string_view line) { take_record_line(line, first_sequence, pass, take); });
    if (unread.size() > kMaxRecordBytes) unread.resize(kMaxRecordBytes);
  }
  return pass;
}

}  // namespace stepmortem
