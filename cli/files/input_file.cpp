#include "cli/files/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// The buffer is small enough to stay in the processor's cache while it is searched. It is aligned
// because malloc puts a large block 16 bytes into a page, and on AMD processors the kernel copies
// to such an address several times as slowly.
struct alignas(4096) ReadBuffer : std::array<char, std::size_t{256} << 10> {};

// Shows one line on the terminal, but only once the reading has taken a while.
class Progress {
 public:
  Progress(std::string name, std::uint64_t total) : name_(std::move(name)), total_(total) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (is_shown_) write_all(STDERR_FILENO, "\r\x1b[K");
  }

  void add(std::size_t bytes) {
    done_ += bytes;
    if (!is_wanted_ || done_ < kLeastShown || !next_.passed()) return;
    next_ = Deadline::after(200ms);
    is_shown_ = true;
    const std::string share =
        total_ < done_ || done_ == 0 ? "" : format(" ({}%)", done_ * 100 / total_);
    write_all(STDERR_FILENO,
              format("\r{}: {} MB{}\x1b[K", printable(name_), done_ / 1000000, share));
  }

 private:
  // Little input shows no progress, so that our line does not get among the messages of a slow
  // command before us in a pipe.
  static constexpr std::uint64_t kLeastShown = 1000000;

  std::string name_;
  std::uint64_t total_;
  std::uint64_t done_ = 0;
  bool is_wanted_ = isatty(STDERR_FILENO) == 1;
  bool is_shown_ = false;
  Deadline next_ = Deadline::after(500ms);
};

Result<std::string_view> read_block(int fd, bool is_device, const std::string& name,
                                    ReadBuffer& buffer) {
  ssize_t got = 0;
  do {
    got = read(fd, buffer.data(), buffer.size());
    // /dev/kmsg gives EPIPE if unread records were overwritten.
  } while (got < 0 && (errno == EINTR || (errno == EPIPE && is_device)));
  if (got < 0 && errno == EAGAIN && is_device) return std::string_view();
  if (got < 0) return errno_error("read", name);
  return std::string_view(buffer.data(), static_cast<std::size_t>(got));
}

}  // namespace

std::string input_name(const std::string& path) {
  return path == "-" ? "standard input" : path;
}

std::vector<Error> read_input(const std::string& path, const TakeText& take) {
  const std::string name = input_name(path);
  const UniqueFd fd(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  struct stat status {};
  if (!fd || fstat(fd.get(), &status) != 0) return {errno_error("read", name)};
  // /dev/kmsg only ends if it is read without blocking.
  const bool is_device = S_ISCHR(status.st_mode) && !isatty(fd.get()) && path != "-";
  if (is_device) fcntl(fd.get(), F_SETFL, O_NONBLOCK);
  Progress progress(std::string(base_name(name)), static_cast<std::uint64_t>(status.st_size));
  const auto buffer = std::make_unique<ReadBuffer>();
  ByteStream packed([&] {
    auto block = read_block(fd.get(), is_device, name, *buffer);
    if (block) progress.add(block->size());
    return block;
  });

  std::vector<Error> errors;
  const auto fail = [&](const Error& error) {
    // An archive that is cut short fails in its last file, and again as a whole.
    if (errors.empty() || errors.back().message != error.message) errors.push_back(error);
  };
  const auto decode = [&](const UnpackedFile& file, ByteStream& content) {
    TextStream text(content, file.name);
    take(file, text);
    if (const auto error = text.error()) fail(*error);
  };
  unpack(packed, name, {decode, fail});
  return errors;
}

}  // namespace stepmortem
