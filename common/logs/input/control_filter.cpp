#include "common/logs/input/control_filter.h"

#include <algorithm>
#include <utility>

namespace stepmortem {
namespace {

constexpr char kEscape = '\x1b';

}  // namespace

std::string_view ControlFilter::clean(std::string_view text) {
  constexpr char kControls[] = {'\0', '\r', kEscape};
  // This holds the next position of each, because find() is much faster than a loop over the bytes.
  std::size_t next[3];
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

void ControlFilter::take_control(char byte) {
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
