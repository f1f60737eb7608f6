#include "common/logs/input/text_decoder.h"

#include <algorithm>
#include <utility>

#include "common/base/text.h"

namespace stepmortem {
namespace {

constexpr std::size_t kBytesToGuessFrom = 16;
constexpr char kEscape = '\x1b';

// ASCII in UTF-16 has a NUL in every other byte, and only there.
bool has_nuls_at(std::string_view head, std::size_t parity) {
  if (head.size() < kBytesToGuessFrom) return false;
  for (std::size_t index = 0; index < kBytesToGuessFrom; ++index) {
    if ((head[index] == '\0') != (index % 2 == parity)) return false;
  }
  return true;
}

void append_utf8(std::string& text, std::uint32_t code) {
  constexpr std::uint32_t kLeadBits[] = {0, 0xc0, 0xe0, 0xf0};
  int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>(kLeadBits[more] | code >> (6 * more));
  while (more-- > 0) text += static_cast<char>(0x80 | (code >> (6 * more) & 0x3f));
}

}  // namespace

std::string_view TextDecoder::decode(std::string_view bytes) {
  if (encoding_ != Encoding::kUnknown) {
    return without_controls(encoding_ == Encoding::kBytes ? bytes : from_utf16(bytes));
  }
  head_ += bytes;
  return head_.size() < kBytesToGuessFrom ? std::string_view() : decode_head();
}

std::string_view TextDecoder::finish() {
  return encoding_ == Encoding::kUnknown ? decode_head() : std::string_view();
}

std::string_view TextDecoder::decode_head() {
  encoding_ = Encoding::kBytes;
  if (starts_with(head_, "\xff\xfe") || has_nuls_at(head_, 1)) encoding_ = Encoding::kUtf16Little;
  if (starts_with(head_, "\xfe\xff") || has_nuls_at(head_, 0)) encoding_ = Encoding::kUtf16Big;
  return decode(head_);
}

std::string_view TextDecoder::from_utf16(std::string_view bytes) {
  converted_.clear();
  for (const char byte : bytes) {
    if (odd_byte_ < 0) {
      odd_byte_ = byte & 0xff;
      continue;
    }
    const auto first = static_cast<std::uint32_t>(std::exchange(odd_byte_, -1));
    const std::uint32_t second = static_cast<unsigned char>(byte);
    const auto unit = encoding_ == Encoding::kUtf16Big ? first << 8 | second : second << 8 | first;
    const std::uint32_t high = std::exchange(high_surrogate_, 0);
    if ((unit & 0xfc00) == 0xd800) {
      high_surrogate_ = unit;
    } else if ((unit & 0xfc00) != 0xdc00) {
      append_utf8(converted_, unit);
    } else if (high != 0) {
      append_utf8(converted_, 0x10000 + ((high & 0x3ff) << 10 | (unit & 0x3ff)));
    }
  }
  return converted_;
}

std::string_view TextDecoder::without_controls(std::string_view text) {
  constexpr char kControls[] = {'\0', '\r', kEscape};
  std::size_t next[3];  // Where each occurs; find() is many times faster than a loop of ours.
  for (int which = 0; which < 3; ++which) next[which] = text.find(kControls[which]);
  if (state_ == State::kText && *std::min_element(next, next + 3) == text.npos) return text;

  cleaned_.clear();
  for (std::size_t index = 0; index < text.size(); ++index) {
    if (state_ == State::kText) {
      for (int which = 0; which < 3; ++which) {
        if (next[which] < index) next[which] = text.find(kControls[which], index);
      }
      const std::size_t control = *std::min_element(next, next + 3);
      cleaned_ += text.substr(index, control - index);
      if (control == text.npos) break;
      index = control;
    }
    take_control(text[index]);
  }
  return cleaned_;
}

void TextDecoder::take_control(char byte) {
  if (byte == '\0') return;
  const State before = std::exchange(state_, State::kText);
  if (byte == kEscape) {
    state_ = State::kEscape;
  } else if (byte == '\r' || byte == '\n') {
    if (before != State::kAfterReturn) cleaned_ += '\n';
    if (byte == '\r') state_ = State::kAfterReturn;
  } else if (before == State::kEscape) {
    if (byte == '[' || byte == '(') state_ = State::kControlSequence;
  } else if (before == State::kControlSequence) {
    if (byte >= '0' && byte <= '?') state_ = State::kControlSequence;
  } else {
    cleaned_ += byte;
  }
}

}  // namespace stepmortem
