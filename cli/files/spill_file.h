// Keeps on disk what would not fit into memory: the events of a large job are hundreds of MB.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/files.h"

namespace stepmortem {

// The file is in TMPDIR and has no name, so that nobody else can read it and nothing is left
// behind.
class SpillFile {
 public:
  static Result<SpillFile> create();

  // A failure to write is reported by the next read().
  void append(std::string_view bytes);
  std::uint64_t size() const { return size_; }
  // The bytes must have been appended.
  Result<std::string> read(std::uint64_t offset, std::size_t length);

 private:
  SpillFile(UniqueFd file, std::string name) : file_(std::move(file)), name_(std::move(name)) {}
  void flush();

  UniqueFd file_;
  std::string name_;  // Error messages use this name.
  std::string unwritten_;
  std::uint64_t size_ = 0;
  std::optional<Error> error_;
};

}  // namespace stepmortem
