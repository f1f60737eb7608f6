#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace stepmortem {

// Turns a stream of bytes into plain lines: converts UTF-16 and every kind of line end, and drops
// NULs and terminal escape sequences. The result does not depend on how the stream is divided.
class TextDecoder {
 public:
  // The result is valid until the next call. Clean text is returned without a copy.
  std::string_view decode(std::string_view bytes);
  // What was held back of a stream too short to tell its encoding.
  std::string_view finish();

 private:
  enum class Encoding { kUnknown, kBytes, kUtf16Little, kUtf16Big };
  enum class State { kText, kAfterReturn, kEscape, kControlSequence };

  std::string_view decode_head();
  std::string_view from_utf16(std::string_view bytes);
  std::string_view without_controls(std::string_view text);
  void take_control(char byte);

  Encoding encoding_ = Encoding::kUnknown;
  State state_ = State::kText;
  std::string head_;
  int odd_byte_ = -1;
  std::uint32_t high_surrogate_ = 0;
  std::string converted_;
  std::string cleaned_;
};

}  // namespace stepmortem
