// The keys of stepmortem.conf, and which member of Config each sets.
#pragma once

#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "common/config/config.h"
#include "common/config/line.h"

namespace stepmortem {

// Applies the settings of one line. The caller has removed a leading NodeName=.
Result<void> apply_settings(const std::vector<ConfigToken>& tokens, Config& config);

std::vector<std::string_view> config_key_names();

}  // namespace stepmortem
