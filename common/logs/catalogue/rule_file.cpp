#include "common/logs/catalogue/rule_file.h"

#include "common/base/text.h"

namespace stepmortem {
namespace {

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

Result<std::vector<RuleSection>> split_rule_file(const RuleText& source) {
  std::vector<RuleSection> sections;
  Place place{source.file, 0};
  std::size_t setting_indent = 0;
  const std::size_t byte_order_mark = starts_with(source.text, "\xef\xbb\xbf") ? 3 : 0;
  for (const auto raw : split(source.text.substr(byte_order_mark), '\n')) {
    ++place.line;
    const auto line = trim(raw);
    if (line.empty() || line[0] == '#') continue;
    if (line.find('\0') != std::string_view::npos) {
      return error_at(place, "this is not plain text; save the file as UTF-8");
    }
    const auto indent = raw.find_first_not_of(" \t");
    if (!sections.empty() && !sections.back().settings.empty() && indent > setting_indent) {
      sections.back().settings.back().value.append(" ").append(line);
    } else if (line[0] == '[') {
      auto section = parse_heading(line, place);
      if (!section) return section.error();
      sections.push_back(std::move(*section));
    } else {
      const auto equals = line.find('=');
      if (equals == std::string_view::npos) return error_at(place, "expected NAME = VALUE");
      if (sections.empty()) return error_at(place, "expected [rule NAME] before the settings");
      sections.back().settings.push_back(
          {place, trim(line.substr(0, equals)), std::string(trim(line.substr(equals + 1)))});
      setting_indent = indent;
    }
  }
  return sections;
}

}  // namespace stepmortem
