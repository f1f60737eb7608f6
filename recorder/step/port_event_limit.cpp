#include "recorder/step/port_event_limit.h"

#include <algorithm>

namespace stepmortem {
namespace {

// A node's ports give far fewer. Only interfaces that are made and deleted reach this limit.
constexpr std::size_t kMostDistinctChanges = 512;

}  // namespace

std::vector<event::PortEvent> PortEventLimit::add(const event::PortEvent& event) {
  const std::pair key(event.object, event.change);
  const bool is_first = seen_.count(key) == 0;
  if (is_first && seen_.size() == kMostDistinctChanges) {
    dropped_ = true;
    return {};
  }
  seen_.insert(key);
  const auto like = std::find_if(held_.begin(), held_.end(), [&](const event::PortEvent& held) {
    return std::pair(held.object, held.change) == key;
  });
  if (like != held_.end()) {
    held_.erase(like);
    dropped_ = true;
  }
  held_.push_back(event);
  return ++count_ <= kAlwaysKept || is_first ? take_held() : std::vector<event::PortEvent>();
}

}  // namespace stepmortem
