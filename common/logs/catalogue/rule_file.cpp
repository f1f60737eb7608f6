#include "common/logs/catalogue/rule_file.h"

#include "common/base/ranges.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

// These hold names or numbers. The others hold text or a pattern, of which '#' may be a part.
constexpr std::string_view kNameSettings[] = {"kind",   "severity",   "blame",  "writer",  "role",
                                              "trace",  "conclusive", "lines",  "follows", "same",
                                              "clears", "needs",      "beside", "carries"};

std::string_view without_comment(std::string_view text) {
  for (auto mark = text.find('#'); mark != text.npos; mark = text.find('#', mark + 1)) {
    if (mark == 0 || contains(" \t]", text.substr(mark - 1, 1))) return trim(text.substr(0, mark));
  }
  return text;
}

bool is_quoted(std::string_view text) {
  return text.size() > 1 && text[0] == text.back() && contains("\"'", text.substr(0, 1));
}

// Quotes normally belong to the pattern or the sentence. But if every text of a rule is in quotes,
// its author wrote them as other formats require, and they are dropped.
void drop_enclosing_quotes(RuleSection& section) {
  const auto is_text = [](const RuleSetting& setting) { return !has(kNameSettings, setting.name); };
  const auto& settings = section.settings;
  if (section.type == "parts" || std::count_if(settings.begin(), settings.end(), is_text) < 2 ||
      any_of(settings, [&](auto& one) { return is_text(one) && !is_quoted(one.value); }))
    return;
  for (auto& setting : section.settings) {
    if (is_text(setting)) setting.value = setting.value.substr(1, setting.value.size() - 2);
  }
}

// Returns what one line adds to the setting `name`.
std::string_view value_in(std::string_view text, std::string_view name,
                          const RuleSection& section) {
  const bool holds_names = has(kNameSettings, name);
  if (!holds_names || section.type == "parts") return text;
  text = without_comment(text);
  return is_quoted(text) ? text.substr(1, text.size() - 2) : text;
}

Result<RuleSection> parse_heading(std::string_view line, const Place& place) {
  const auto parts = words(line.substr(1, line.size() - 2));
  if (line.back() == ']') {
    if (parts.size() == 1 && parts[0] == "parts") return RuleSection{place, parts[0]};
    if (parts.size() == 2 && (parts[0] == "rule" || parts[0] == "kind")) {
      return RuleSection{place, parts[0], parts[1]};
    }
  }
  return error_at(place, "expected [rule NAME], [kind NAME] or [parts]");
}

}  // namespace

Error error_at(const Place& place, std::string_view cause) {
  return {format("{}:{}: {}", place.file, place.line, cause)};
}

bool holds_pattern(const RuleSection& section, const RuleSetting& setting) {
  return section.type == "parts" || setting.name == "match" || setting.name == "detail" ||
         setting.name == "later" || setting.name == "wraps";
}

Result<std::vector<RuleSection>> split_rule_file(const RuleText& source) {
  std::vector<RuleSection> sections;
  Place place{source.file, 0};
  std::size_t setting_indent = 0;
  for (const auto raw : split(source.text, '\n')) {
    ++place.line;
    const auto line = trim(raw);
    if (line.empty() || line[0] == '#') continue;
    if (line.find('\0') != std::string_view::npos) {
      return error_at(place, "this is not plain text; save the file as UTF-8");
    }
    const auto indent = raw.find_first_not_of(" \t");
    if (!sections.empty() && !sections.back().settings.empty() && indent > setting_indent) {
      RuleSetting& setting = sections.back().settings.back();
      if (!setting.value.empty()) setting.value += ' ';
      setting.value += value_in(line, setting.name, sections.back());
    } else if (line[0] == '[') {
      auto section = parse_heading(without_comment(line), place);
      if (!section) return section.error();
      sections.push_back(std::move(*section));
    } else {
      const auto equals = line.find('=');
      if (equals == std::string_view::npos) return error_at(place, "expected NAME = VALUE");
      if (sections.empty()) return error_at(place, "expected [rule NAME] before the settings");
      const auto name = trim(line.substr(0, equals));
      const auto value = value_in(trim(line.substr(equals + 1)), name, sections.back());
      sections.back().settings.push_back({place, name, std::string(value)});
      setting_indent = indent;
    }
  }
  for (auto& section : sections) drop_enclosing_quotes(section);
  return sections;
}

}  // namespace stepmortem
