// Parses rule files, which are [sections] of `name = value` lines.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"

namespace stepmortem {

struct RuleText {
  std::string_view file;
  std::string_view text;
};

// Returns the files of common/logs/rules, which the build embeds.
std::vector<RuleText> builtin_rule_texts();

// The views in these structs point into the RuleText.
struct Place {
  std::string_view file;
  int line = 0;
};

struct RuleSetting {
  Place place;
  std::string_view name;
  std::string value;
};

struct RuleSection {
  Place place;
  std::string_view type;  // It is "rule", "kind" or "parts".
  std::string_view name;
  std::vector<RuleSetting> settings;
};

// The text must be plain, as plain_text() makes it.
Result<std::vector<RuleSection>> split_rule_file(const RuleText& source);

bool holds_pattern(const RuleSection& section, const RuleSetting& setting);

// The message is "FILE:LINE: CAUSE".
Error error_at(const Place& place, std::string_view cause);

}  // namespace stepmortem
