// Gets the kernel's events about ports and IPoIB carriers as they happen. It listens in a child,
// since opening an adapter can hang.
#pragma once

#include "common/base/child.h"
#include "common/config/config.h"
#include "common/events/recorder_events.h"

namespace stepmortem {

class PortWatch {
 public:
  explicit PortWatch(const Config& config) : config_(config) {}
  void start();
  // Lets go of the adapters, so that an idle node can unload their driver.
  void stop() { child_.reset(); }
  int fd() const { return child_ ? child_->output_fd() : -1; }
  std::vector<event::PortEvent> take_events();

 private:
  const Config& config_;
  std::optional<Child> child_;
  pid_t last_child_ = 0;
};

}  // namespace stepmortem
