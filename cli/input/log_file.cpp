#include "cli/input/log_file.h"

#include <archive.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// Small enough to stay in the processor's cache while it is searched.
constexpr std::size_t kReadBytes = std::size_t{256} << 10;

// One line on the terminal, which appears only once the reading has taken a while.
class Progress {
 public:
  Progress(std::string name, std::uint64_t total) : name_(std::move(name)), total_(total) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (is_shown_) write_all(STDERR_FILENO, "\r\x1b[K");
  }

  void show(std::uint64_t done) {
    if (!is_wanted_ || !next_.passed()) return;
    next_ = Deadline::after(200ms);
    is_shown_ = true;
    const std::string share =
        total_ < done || done == 0 ? "" : format(" ({}%)", done * 100 / total_);
    write_all(STDERR_FILENO,
              format("\r{}: {} MB{}\x1b[K", printable(name_), done / 1000000, share));
  }

 private:
  std::string name_;
  std::uint64_t total_;
  bool is_wanted_ = isatty(STDERR_FILENO) == 1;
  bool is_shown_ = false;
  Deadline next_ = Deadline::after(500ms);
};

struct Source {
  int fd;
  bool is_device;
  std::vector<char> buffer = std::vector<char>(kReadBytes);
  std::uint64_t bytes_read = 0;
  int error = 0;
};

la_ssize_t read_source(archive* /*reader*/, void* data, const void** block) {
  auto& source = *static_cast<Source*>(data);
  *block = source.buffer.data();
  ssize_t got = 0;
  do {
    got = read(source.fd, source.buffer.data(), kReadBytes);
  } while (got < 0 && (errno == EINTR || (errno == EPIPE && source.is_device)));  // Ring overrun.
  if (got < 0 && errno == EAGAIN && source.is_device) return 0;
  if (got < 0) source.error = errno;
  if (got > 0) source.bytes_read += static_cast<std::uint64_t>(got);
  return got;
}

struct FreeReader {
  void operator()(archive* reader) const { archive_read_free(reader); }
};

std::unique_ptr<archive, FreeReader> new_reader() {
  std::unique_ptr<archive, FreeReader> reader(archive_read_new());
  for (const auto support : {archive_read_support_filter_gzip, archive_read_support_filter_xz,
                             archive_read_support_filter_zstd, archive_read_support_filter_bzip2,
                             archive_read_support_filter_lz4, archive_read_support_format_raw,
                             archive_read_support_format_empty}) {
    support(reader.get());
  }
  return reader;
}

// Reading these as text would find nothing, which would pass for a clean log.
std::string_view advice_for_binary(std::string_view start) {
  if (starts_with(start, "LPKSHHRH")) return "it is a binary journal; pipe journalctl --file to -";
  if (starts_with(start, "PK\x03\x04")) return "it is a zip archive; pipe unzip -p to -";
  if (starts_with(start, "\177ELF") || starts_with(start, "KDUMP   ")) {
    return "it is a program or a dump; for a vmcore, pass the output of vmcore-dmesg";
  }
  return "";
}

Error read_error(archive* reader, const Source& source, const std::string& name) {
  errno = source.error;
  if (source.error != 0) return errno_error("read", name);
  const char* cause = archive_error_string(reader);
  return {format("cannot read all of {}: {}", name, cause ? cause : "it is cut short or damaged")};
}

}  // namespace

std::string input_name(const std::string& path) {
  return path == "-" ? "standard input" : path;
}

Result<void> read_input(const std::string& path,
                        const std::function<void(std::string_view)>& take) {
  const std::string name = input_name(path);
  const UniqueFd fd(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  struct stat status {};
  if (!fd || fstat(fd.get(), &status) != 0) return errno_error("read", name);
  // /dev/kmsg never ends. Without blocking, it does.
  const bool is_device = S_ISCHR(status.st_mode) && !isatty(fd.get()) && path != "-";
  if (is_device) fcntl(fd.get(), F_SETFL, O_NONBLOCK);
  Progress progress(std::string(base_name(name)), static_cast<std::uint64_t>(status.st_size));
  Source source{fd.get(), is_device};
  const auto reader = new_reader();
  archive_entry* entry = nullptr;
  int result = archive_read_open(reader.get(), &source, nullptr, read_source, nullptr);
  if (result == ARCHIVE_OK) result = archive_read_next_header(reader.get(), &entry);
  while (result == ARCHIVE_OK) {
    const void* data = nullptr;
    std::size_t size = 0;
    la_int64_t offset = 0;
    result = archive_read_data_block(reader.get(), &data, &size, &offset);
    if (result != ARCHIVE_OK) break;
    const std::string_view block(static_cast<const char*>(data), size);
    const auto advice = offset == 0 ? advice_for_binary(block) : "";
    if (!advice.empty()) return Error{format("cannot read {}: {}", name, advice)};
    take(block);
    progress.show(source.bytes_read);
  }
  if (result != ARCHIVE_EOF) return read_error(reader.get(), source, name);
  return {};
}

}  // namespace stepmortem
