// Converts state that an earlier release saved. Every such conversion belongs in this file.
//
// A new key needs no conversion, because a key that is absent keeps its default. Drain reasons need
// none either, because their spelling never changes (see drain/reason.h). Ports that release 0.1.0
// learned by mistake are dropped by learn/follow_cards.cpp, which needs the hardware to tell.
#pragma once

#include "healthcheck/drain/reason.h"

namespace stepmortem {

// Release 0.1.0 saved an open fault only as its summary, such as "mlx5_0 fatal: it failed". The
// summary has been read into `detail`, and has the same form as a drain's reason.
inline void fill_in_from_old_summary(Finding& fault) {
  const Reason parts = split_reason(fault.detail);
  std::tie(fault.object, fault.fault, fault.detail) =
      std::tie(parts.object, parts.fault, parts.detail);
}

}  // namespace stepmortem
