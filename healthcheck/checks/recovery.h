// Says, for each fault that a drain's reason can name, what shows that the fault is over.
#pragma once

#include "healthcheck/checks/checks.h"
#include "healthcheck/drain/reason.h"

namespace stepmortem {

// The drain policy calls this while the node has a drain of ours, and undrains only if it returns
// true. It is not enough that the finding is gone: a port that cannot be seen has not recovered.
bool shows_healthy(const CheckInput& input, const Reason& reason);

// A port can be ACTIVE while its cable passes nothing. This returns what the ports that the reason
// is about have yet to show, or an empty string. The text goes into the node's history whenever it
// changes, so it has no figures.
std::string awaited_proof(const CheckInput& input, const Reason& reason);

}  // namespace stepmortem
