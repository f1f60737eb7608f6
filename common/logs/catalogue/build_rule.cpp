#include "common/logs/catalogue/build_rule.h"

#include <set>

#include "common/logs/decode.h"
#include "common/logs/input/blanks.h"
#include "common/logs/wording.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMaxLaterLines = 1000;

template <typename Target, typename Value>
Result<void> assign(Target& target, const std::optional<Value>& value, std::string_view expected) {
  if (!value) return Error{format("expected {}", expected)};
  target = *value;
  return {};
}

Result<void> add_pattern(std::vector<Pattern>& patterns, std::string_view source,
                         const Fields& parts) {
  if (source.empty()) return Error{"expected a pattern"};
  auto pattern = Pattern::parse(source, parts);
  if (!pattern) return pattern.error();
  patterns.push_back(std::move(*pattern));
  return {};
}

Result<void> add_keys(Rule& rule, std::string_view value) {
  for (const auto key : split(value, '|')) {
    if (trim(key).empty()) return Error{"expected texts separated by |"};
    rule.keys.push_back(squeeze_blanks(key));
  }
  return {};
}

std::vector<std::string> word_list(std::string_view value) {
  const auto found = words(value);
  return {found.begin(), found.end()};
}

std::optional<bool> yes_or_no(std::string_view value) {
  const bool is_yes = equal_ignoring_case(value, "yes");
  return is_yes || equal_ignoring_case(value, "no") ? std::optional(is_yes) : std::nullopt;
}

Result<void> apply_setting(Rule& rule, std::string_view name, const std::string& value,
                           const Fields& parts) {
  if (name == "match") return add_pattern(rule.matches, value, parts);
  if (name == "detail") return add_pattern(rule.details, value, parts);
  if (name == "later") return add_pattern(rule.later, value, parts);
  if (name == "wraps") return add_pattern(rule.wraps, value, parts);
  if (name == "key") return add_keys(rule, value);
  if (name == "severity")
    return assign(rule.severity, parse_name<Severity>(value), "info, warn or fail");
  if (name == "blame" && value != "by-status") {
    return assign(rule.blame, parse_name<Blame>(value),
                  "node, fabric, peer, storage, slurm, application, none, unknown or by-status");
  }
  if (name == "writer") {
    return assign(rule.writer, parse_name<Writer>(value), "kernel, gpfs, program or any");
  }
  if (name == "role") {
    return assign(rule.role, parse_name<RuleRole>(value),
                  "finding, fallback, repeat, recovery, ignore or frame");
  }
  if (name == "trace") return assign(rule.has_trace, yes_or_no(value), "yes or no");
  if (name == "conclusive") return assign(rule.conclusive, yes_or_no(value), "yes or no");
  if (name == "beside") return assign(rule.beside, yes_or_no(value), "yes or no");
  if (name == "carries") return assign(rule.carries, yes_or_no(value), "yes or no");
  if (name == "lines") {
    const auto lines = parse_integer<std::size_t>(value);
    return assign(rule.lines, lines <= kMaxLaterLines ? lines : std::nullopt, "0 to 1000");
  }

  if (name == "blame") {
    rule.blame.reset();
  } else if (name == "kind") {
    rule.kind = value;
  } else if (name == "summary") {
    rule.summary = value;
  } else if (name == "next") {
    rule.next = value;
  } else if (name == "needs") {
    rule.needs = value;
  } else if (name == "follows") {
    rule.follows = word_list(value);
  } else if (name == "same") {
    rule.same = word_list(value);
  } else if (name == "clears") {
    rule.clears = word_list(value);
  } else if (name != "example") {
    return Error{"no such setting"};
  }
  return {};
}

// The kind's settings come first, so that the rule's own replace them.
std::vector<const RuleSetting*> settings_of(const RuleSection& section, const RuleSection* kind) {
  std::vector<const RuleSetting*> settings;
  for (const auto* source : {kind, &section}) {
    if (!source) continue;
    for (const auto& setting : source->settings) settings.push_back(&setting);
  }
  return settings;
}

Error bad_setting(const RuleSetting& setting, std::string_view cause) {
  return error_at(setting.place, format("{}: {}", setting.name, cause));
}

std::string_view missing_setting(const Rule& rule) {
  if (rule.matches.empty()) return "match";
  if (rule.role == RuleRole::kRecovery && rule.clears.empty()) return "clears";
  if (rule.role == RuleRole::kFrame && rule.wraps.empty()) return "wraps";
  if (!has(std::array{RuleRole::kFinding, RuleRole::kFallback, RuleRole::kFrame}, rule.role))
    return "";
  if (rule.kind.empty()) return "kind";
  if (rule.summary.empty()) return "summary";
  return rule.next.empty() ? "next" : "";
}

Result<void> check_example(const Rule& rule, const RuleSetting& example) {
  const std::string text = squeeze_blanks(example.value);
  Fields fields;
  const auto matches = [&](const Pattern& pattern) {
    return pattern.find(text, text.size(), fields).has_value();
  };
  const auto is_held = [&](const std::string& key) { return contains(text, key); };
  if (!any_of(rule.matches, matches)) {
    return bad_setting(example, "the rule does not match it");
  }
  if (!any_of(rule.keys, is_held)) {
    return bad_setting(example, "it holds none of the rule's keys");
  }
  return {};
}

Result<void> check_fields_named(const RuleSetting& setting, const std::set<std::string>& captured) {
  for (const auto& name : setting.name == "same" || setting.name == "needs"
                              ? word_list(setting.value)
                              : fields_named_in(setting.value)) {
    if (!captured.count(name) && !captured.count(name + "_hex") && !is_decoded_field(name)) {
      return bad_setting(setting, format("no pattern of this rule captures {}", name));
    }
  }
  return {};
}

}  // namespace

Result<Rule> build_rule(const RuleSection& section, const RuleSection* kind, const Fields& parts) {
  Rule rule;
  rule.name = section.name;
  const auto settings = settings_of(section, kind);
  for (const auto* setting : settings) {
    const auto done = apply_setting(rule, setting->name, setting->value, parts);
    if (!done) return bad_setting(*setting, done.error().message);
  }
  if (const auto missing = missing_setting(rule); !missing.empty()) {
    return error_at(section.place, format("rule {} has no `{} =`", rule.name, missing));
  }
  if (!rule.keys.empty()) return rule;
  for (const auto* setting : settings) {
    if (setting->name != "match") continue;
    rule.keys.push_back(required_text(setting->value));
    if (trim(rule.keys.back()).empty()) {
      return bad_setting(*setting, "no plain text is certain to be in the message; add `key =`");
    }
  }
  return rule;
}

Result<void> check_rule(const Rule& rule, const RuleSection& section, const RuleSection* kind,
                        const Fields& parts) {
  std::set<std::string> captured;
  for (const auto* setting : settings_of(section, kind)) {
    if (!holds_pattern(section, *setting)) continue;
    const auto pattern = Pattern::parse(setting->value, parts);
    const auto names = pattern ? pattern->check() : pattern.error();
    if (!names) return bad_setting(*setting, names.error().message);
    captured.insert(names->begin(), names->end());
  }
  // The kind's wording is not checked, because it may name fields that only some of its rules have.
  for (const auto& setting : section.settings) {
    Result<void> checked;
    if (setting.name == "example") checked = check_example(rule, setting);
    if (setting.name == "summary" || setting.name == "next" || setting.name == "same" ||
        setting.name == "needs") {
      checked = check_fields_named(setting, captured);
    }
    if (!checked) return checked;
  }
  return {};
}

}  // namespace stepmortem
