#include "cli/files/spill_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "common/base/text.h"

namespace stepmortem {

Result<SpillFile> SpillFile::create() {
  const char* chosen = std::getenv("TMPDIR");
  const std::string directory = chosen && *chosen ? chosen : "/tmp";
  std::string name = format("a temporary file in {} (TMPDIR)", directory);
  std::string path = directory + "/stepmortem.XXXXXX";
  UniqueFd file(mkostemp(path.data(), O_CLOEXEC));
  if (!file || unlink(path.c_str()) != 0) return errno_error("create", name);
  return SpillFile(std::move(file), std::move(name));
}

void SpillFile::append(std::string_view bytes) {
  constexpr std::size_t kBufferBytes = std::size_t{64} << 10;
  unwritten_ += bytes;
  size_ += bytes.size();
  if (unwritten_.size() >= kBufferBytes) flush();
}

Result<std::string> SpillFile::read(std::uint64_t offset, std::size_t length) {
  flush();
  if (error_) return *error_;
  auto bytes = read_at(file_.get(), offset, length, name_);
  return bytes && bytes->size() < length ? Error{name_ + " has shrunk"} : bytes;
}

void SpillFile::flush() {
  if (!error_ && !write_all(file_.get(), unwritten_)) error_ = errno_error("write", name_);
  unwritten_.clear();
}

}  // namespace stepmortem
