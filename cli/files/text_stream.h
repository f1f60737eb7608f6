// Turns a file's bytes into UTF-8 text, and notes whether they were text at all. Finding nothing
// in an empty or a binary file must not pass for finding a log clean.
#pragma once

#include <unicode/ucnv.h>

#include <array>
#include <cstdint>
#include <string>

#include "cli/files/byte_stream.h"

namespace stepmortem {

class TextStream {
 public:
  TextStream(ByteStream& bytes, const std::string& name);

  // The text is valid until the next call. It is empty at the end, and after an error.
  std::string_view next();

  // These describe what has been read so far.
  std::optional<Error> error() const { return error_ ? error_ : bytes_.error(); }
  bool is_blank() const { return is_blank_; }
  // This is a guess, so use it only to explain why nothing was found.
  bool looks_binary() const;

 private:
  std::string_view convert(std::string_view block);
  void sample(std::string_view text);

  ByteStream& bytes_;
  std::optional<Error> error_;
  // These are set only for UTF-16, which PowerShell writes, and for UTF-32.
  icu::LocalUConverterPointer from_, to_utf8_;
  std::array<UChar, 1024> pivot_{};
  UChar* pivot_read_ = pivot_.data();
  UChar* pivot_written_ = pivot_.data();
  std::string converted_;
  bool is_blank_ = true;
  std::uint64_t sampled_bytes_ = 0;
  std::uint64_t sampled_controls_ = 0;
};

}  // namespace stepmortem
