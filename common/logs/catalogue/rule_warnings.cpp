#include "common/logs/catalogue/rule_warnings.h"

#include "common/base/ranges.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

constexpr std::string_view kLikeAComment = " # ";

bool example_has(const RuleSection& section, std::string_view text) {
  return any_of(section.settings, [&](const auto& setting) {
    return setting.name == "example" && contains(setting.value, text);
  });
}

// Returns the name of a setting that has become part of `value`. That happens when a setting is
// indented further than the one before it, and so continues that one.
std::string_view swallowed_setting(const RuleSection& section, std::string_view value) {
  for (const char* name : {"match", "key", "kind", "severity", "blame", "writer", "role", "same",
                           "summary", "next", "example"}) {
    const std::string start = format(" {} = ", name);
    if (contains(value, start) && !example_has(section, start)) return name;
  }
  return "";
}

std::string warning_about(const RuleSection& section, const RuleSetting& setting) {
  const bool is_searched_for = holds_pattern(section, setting) || setting.name == "key";
  if (is_searched_for && contains(setting.value, kLikeAComment) &&
      !example_has(section, kLikeAComment)) {
    return "'#' starts no comment here, so a message must hold the text after it; give a comment "
           "a line of its own, or add an example with the '#'";
  }
  if (is_searched_for && setting.value.size() > 1 && setting.value.front() == '"' &&
      setting.value.back() == '"' && !example_has(section, "\"")) {
    return "a message must hold these quotes too; remove them, or add an example with them";
  }
  if (const auto other = swallowed_setting(section, setting.value); !other.empty())
    return format("`{} =` is read as part of this value; indent both lines alike", other);
  if (!is_searched_for && setting.name == "kind" && !is_alphanumeric(setting.value, "._-"))
    return format("all of '{}' is taken for the kind; expected a name like gpu.xid", setting.value);
  return "";
}

bool some_rule_has_kind(const std::vector<RuleSection>& sections, std::string_view name) {
  const auto names_it = [&](const auto& one) { return one.name == "kind" && one.value == name; };
  return any_of(sections,
                [&](auto& one) { return one.type == "rule" && any_of(one.settings, names_it); });
}

}  // namespace

std::vector<std::string> find_likely_mistakes(const std::vector<RuleSection>& sections,
                                              std::string_view site_file) {
  std::vector<std::string> warnings;
  const auto warn = [&](const Place& place, std::string_view cause) {
    warnings.push_back(error_at(place, cause).message);
  };
  for (const auto& section : sections) {
    if (section.place.file != site_file) continue;
    if (section.type == "kind" && !some_rule_has_kind(sections, section.name))
      warn(section.place, format("no rule has the kind {}, so this changes nothing", section.name));
    for (const auto& setting : section.settings) {
      const auto doubt = setting.place.file == site_file ? warning_about(section, setting) : "";
      if (!doubt.empty()) warn(setting.place, format("{}: {}", setting.name, doubt));
    }
  }
  return warnings;
}

}  // namespace stepmortem
