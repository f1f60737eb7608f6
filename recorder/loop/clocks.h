// The two clocks as a parameter, so that a test can let hours pass at once.
#pragma once

#include <functional>

#include "common/base/clock.h"

namespace stepmortem {

struct Clocks {
  std::function<Duration()> uptime = stepmortem::uptime;
  std::function<Duration()> wall_time = stepmortem::wall_time;
};

}  // namespace stepmortem
