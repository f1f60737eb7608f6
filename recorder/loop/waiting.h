// What the recorder's parts wait for. With no time given, it sleeps until a descriptor is ready.
#pragma once

#include <poll.h>

#include <optional>
#include <vector>

#include "common/base/clock.h"

namespace stepmortem {

class Waiting {
 public:
  void on(int fd, short events = POLLIN) {
    if (fd >= 0) descriptors_.push_back({fd, events, 0});
  }
  void until(std::optional<Duration> time) {
    if (time && (!soonest_ || time < soonest_)) soonest_ = time;
  }
  std::optional<Duration> soonest() const { return soonest_; }
  void sleep() {
    poll(descriptors_.data(), descriptors_.size(),
         soonest_ ? Deadline::after(*soonest_ - uptime()).poll_timeout() : -1);
  }

 private:
  std::vector<pollfd> descriptors_;
  std::optional<Duration> soonest_;
};

}  // namespace stepmortem
