#include "common/logs/catalogue/catalogue.h"

#include "common/base/files.h"
#include "common/config/line.h"
#include "common/logs/catalogue/build_rule.h"
#include "common/logs/catalogue/rule_warnings.h"
#include "common/logs/input/blanks.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMaxRuleFileBytes = std::size_t{1} << 20;

using Sections = std::vector<RuleSection>;

RuleSection* find_section(Sections& sections, std::string_view type, std::string_view name) {
  return first_of(sections, [&](auto& one) { return one.name == name && one.type == type; });
}

const RuleSetting* last_setting(const RuleSection& section, std::string_view name) {
  const RuleSetting* last = nullptr;
  for (const auto& setting : section.settings) {
    if (setting.name == name) last = &setting;
  }
  return last;
}

void override_section(RuleSection& builtin, const RuleSection& site) {
  const bool new_patterns = last_setting(site, "match") != nullptr;
  const auto is_replaced = [&](const RuleSetting& setting) {
    return last_setting(site, setting.name) ||
           (new_patterns && (setting.name == "key" || setting.name == "example"));
  };
  auto& settings = builtin.settings;
  erase_if(settings, is_replaced);
  settings.insert(settings.end(), site.settings.begin(), site.settings.end());
  builtin.place = site.place;
}

// A log's tabs and typographic quotes are replaced before it is searched, so a pattern that was
// pasted with them would never match.
void spell_patterns_like_logs(RuleSection& section) {
  for (auto& setting : section.settings) {
    if (holds_pattern(section, setting)) setting.value = squeeze_blanks(setting.value);
  }
}

// A built-in kind starts with the severity and blame of its row in the table of kinds. So does a
// built-in rule whose kind has no section.
void add_defaults_of_kinds(Sections& builtin) {
  for (auto& section : builtin) {
    const RuleSetting* named = section.type == "rule" ? last_setting(section, "kind") : nullptr;
    if (section.type != "kind" && (!named || find_section(builtin, "kind", named->value))) continue;
    const Kind& kind = kind_named(named ? std::string_view(named->value) : section.name);
    section.settings.insert(section.settings.begin(),
                            {{section.place, "severity", std::string(name_of(kind.severity))},
                             {section.place, "blame", std::string(name_of(kind.blame))}});
  }
}

// A site's own rules come first, so that they win over built-in ones.
Result<Sections> merge_sections(const std::vector<RuleText>& builtin, const RuleText& site) {
  Sections merged;
  for (const auto& source : builtin) {
    auto sections = split_rule_file(source);
    if (!sections) return sections.error();
    std::move(sections->begin(), sections->end(), std::back_inserter(merged));
  }
  add_defaults_of_kinds(merged);
  auto changes = split_rule_file(site);
  if (!changes) return changes.error();
  std::ptrdiff_t added = 0;
  for (auto& section : *changes) {
    spell_patterns_like_logs(section);
    RuleSection* known = find_section(merged, section.type, section.name);
    if (section.type == "parts") {
      merged.push_back(section);
    } else if (!known) {
      merged.insert(merged.begin() + added++, section);
    } else if (known->place.file == site.file) {
      return error_at(section.place, format("{} {} is already defined on line {}", section.type,
                                            section.name, known->place.line));
    } else {
      override_section(*known, section);
    }
  }
  return merged;
}

Fields shared_parts(const Sections& sections) {
  Fields parts;
  for (const auto& section : sections) {
    if (section.type != "parts") continue;
    for (const auto& setting : section.settings) parts[std::string(setting.name)] = setting.value;
  }
  return parts;
}

Result<void> check_clears(Sections& sections) {
  for (const auto& section : sections) {
    const RuleSetting* clears = last_setting(section, "clears");
    if (!clears) continue;
    for (const auto name : words(clears->value)) {
      if (!find_section(sections, "rule", name)) {
        return error_at(clears->place, format("clears: there is no rule {}", name));
      }
    }
  }
  return {};
}

std::optional<RuleMatch> match_rule(const Rule& rule, std::string_view text,
                                    const MatchLimits& limits) {
  // Further into a kernel message there may be a name that a user chose.
  const bool anchored = limits.writer == Writer::kKernel && drains_on_kernel_line(rule.kind);
  std::optional<RuleMatch> first;
  for (const auto& pattern : rule.matches) {
    Fields fields;
    const auto span = pattern.find(text, anchored ? 1 : limits.start_before, fields);
    if (span && (!first || span->end <= first->span.begin)) {
      first = RuleMatch{&rule, *span, std::move(fields)};
    }
    if (first && first->span.begin == 0) break;
  }
  return first;
}

std::shared_ptr<const RuleMatch> match_beside(const std::vector<const Rule*>& rules,
                                              std::string_view text, const MatchLimits& limits) {
  for (const Rule* rule : rules) {
    auto found = rule->beside && rule->role == RuleRole::kFinding ? match_rule(*rule, text, limits)
                                                                  : std::nullopt;
    if (found) return std::make_shared<RuleMatch>(std::move(*found));
  }
  return nullptr;
}

}  // namespace

Result<Catalogue> Catalogue::load(const std::string& site_file) {
  const auto text = site_file.empty() ? std::string() : read_file(site_file, kMaxRuleFileBytes);
  if (!text) return text.error();
  return build(builtin_rule_texts(), {site_file, *text});
}

Result<Catalogue> Catalogue::build(const std::vector<RuleText>& builtin, const RuleText& site) {
  const std::string site_text = plain_text(site.text);
  auto sections = merge_sections(builtin, {site.file, site_text});
  if (!sections) return sections.error();
  if (const auto checked = check_clears(*sections); !checked) return checked.error();
  const Fields parts = shared_parts(*sections);
  Catalogue catalogue;
  for (const auto& section : *sections) {
    if (section.type != "rule") continue;
    const RuleSetting* kind_name = last_setting(section, "kind");
    const auto* kind = kind_name ? find_section(*sections, "kind", kind_name->value) : nullptr;
    auto rule = build_rule(section, kind, parts);
    if (!rule) return rule.error();
    if (section.place.file == site.file || (kind && kind->place.file == site.file)) {
      if (const auto good = check_rule(*rule, section, kind, parts); !good) return good.error();
    }
    for (const auto& key : rule->keys) catalogue.keys_.add(key, catalogue.rules_.size());
    catalogue.rules_.push_back(std::move(*rule));
  }
  for (Rule& rule : catalogue.rules_) {
    rule.has_recovery = any_of(catalogue.rules_, [&](const Rule& other) {
      return other.role == RuleRole::kRecovery && has(other.clears, rule.name);
    });
  }
  catalogue.warnings_ = find_likely_mistakes(*sections, site.file);
  return catalogue;
}

const Rule* Catalogue::rule_named(std::string_view name) const {
  return first_of(rules_, [&](const Rule& rule) { return rule.name == name; });
}

std::vector<const Rule*> Catalogue::candidates(std::string_view text, Writer writer) const {
  std::string unwrapped;
  if (text.find('\n') != std::string_view::npos) {
    unwrapped = text;
    std::replace(unwrapped.begin(), unwrapped.end(), '\n', ' ');
    text = unwrapped;
  }
  std::vector<const Rule*> found;
  for (const auto& hit : keys_.find(text)) {
    const Rule& rule = rules_[hit.owner];
    if (writer == Writer::kAny || rule.writer == Writer::kAny || rule.writer == writer) {
      found.push_back(&rule);
    }
  }
  std::sort(found.begin(), found.end());
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

std::optional<RuleMatch> Catalogue::match(std::string_view text, const MatchLimits& limits) const {
  const auto rules = candidates(text, limits.writer);
  std::optional<RuleMatch> first;
  for (const Rule* rule : rules) {
    if (rule->role == RuleRole::kFallback) continue;
    auto found = match_rule(*rule, text, limits);
    if (found && (!first || found->span.end <= first->span.begin)) first = std::move(found);
    if (first && first->span.begin == 0) break;
  }
  for (const Rule* rule : rules) {
    if (first || !limits.use_fallbacks) break;
    if (rule->role == RuleRole::kFallback) first = match_rule(*rule, text, limits);
  }
  if (first && first->rule->role == RuleRole::kFinding && is_site_kind(first->rule->kind))
    first->beside = match_beside(rules, text, limits);
  return first;
}

}  // namespace stepmortem
