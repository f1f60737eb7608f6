// Finds what is valid in a site's rule file, but hardly what was meant. Such a file is not refused:
// a node would then lose all the site's rules, and with them those that keep it from draining.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/logs/catalogue/rule_file.h"

namespace stepmortem {

// Returns "FILE:LINE: CAUSE" for each likely mistake. `sections` must include the built-in ones.
std::vector<std::string> find_likely_mistakes(const std::vector<RuleSection>& sections,
                                              std::string_view site_file);

}  // namespace stepmortem
