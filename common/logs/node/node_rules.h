#pragma once

#include <string>
#include <vector>

#include "common/config/config.h"
#include "common/logs/catalogue/catalogue.h"

namespace stepmortem {

// The catalogue with RulesFile. A mistake in that must not blind a node, so it costs only the
// site's own rules, and adds a notice.
Catalogue load_node_rules(const Config& config, std::vector<std::string>& notices);

}  // namespace stepmortem
