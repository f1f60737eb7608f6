// Limits how many port events one step's record takes, so that a flapping link or a restarting
// subnet manager cannot fill the spool. The limit never costs what a verdict needs: the first time
// that each change happened to each port, and the last.
#pragma once

#include <set>

#include "common/events/recorder_events.h"

namespace stepmortem {

class PortEventLimit {
 public:
  static constexpr std::size_t kAlwaysKept = 64;

  // Returns the events to write now, in order. This one may be held back until another of the same
  // port and change replaces it.
  std::vector<event::PortEvent> add(const event::PortEvent& event);
  // Returns the events that were held back, in order.
  std::vector<event::PortEvent> take_held() { return std::exchange(held_, {}); }
  bool has_dropped_any() const { return dropped_; }

 private:
  std::size_t count_ = 0;
  std::set<std::pair<std::string, event::Change>> seen_;
  std::vector<event::PortEvent> held_;
  bool dropped_ = false;
};

}  // namespace stepmortem
