// Holds the built-in rules with a site's additions and changes, and finds the rule that matches.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "common/logs/catalogue/key_filter.h"
#include "common/logs/catalogue/rule.h"
#include "common/logs/catalogue/rule_file.h"

namespace stepmortem {

struct RuleMatch {
  const Rule* rule = nullptr;
  Span span;
  Fields fields;
  // A site's rule of a kind of its own does not hide a rule that has `beside = yes`.
  std::shared_ptr<const RuleMatch> beside;
};

struct MatchLimits {
  Writer writer = Writer::kAny;  // If the log's writer is known, only its rules are tried.
  std::size_t start_before = std::string_view::npos;
  bool use_fallbacks = true;
};

class Catalogue {
 public:
  // `site_file` may be empty. An error names the file and the line.
  static Result<Catalogue> load(const std::string& site_file);
  // Only the rules that `site` adds or changes are checked in full, because that compiles them.
  static Result<Catalogue> build(const std::vector<RuleText>& builtin, const RuleText& site);

  const std::vector<Rule>& rules() const { return rules_; }
  const Rule* rule_named(std::string_view name) const;
  const KeyFilter& keys() const { return keys_; }
  // Returns "FILE:LINE: CAUSE" for each thing in the site's file that is valid, but likely a
  // mistake.
  const std::vector<std::string>& warnings() const { return warnings_; }

  // Finds the first message in `text`. If several rules match it, the one listed first wins.
  std::optional<RuleMatch> match(std::string_view text, const MatchLimits& limits) const;

 private:
  std::vector<const Rule*> candidates(std::string_view text, Writer writer) const;

  std::vector<Rule> rules_;
  KeyFilter keys_;
  std::vector<std::string> warnings_;
};

}  // namespace stepmortem
