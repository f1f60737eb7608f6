#include "common/findings/finding.h"

#include "common/base/text.h"

namespace stepmortem {

Finding::Finding(std::string_view kind_name, Severity how_bad, Blame whose,
                 std::string what_was_seen, std::string next_step)
    : kind(kind_name),
      severity(how_bad),
      blame(whose),
      summary(std::move(what_was_seen)),
      next(std::move(next_step)) {}

Json to_json(const Finding& finding) {
  return {{"kind", finding.kind},
          {"severity", name_of(finding.severity)},
          {"blame", name_of(finding.blame)},
          {"summary", finding.summary},
          {"next", finding.next},
          {"count", finding.count},
          {"fields", finding.fields}};
}

Json to_json(const std::vector<Finding>& findings) {
  Json list = Json::array();
  for (const auto& finding : findings) list.push_back(to_json(finding));
  return list;
}

Finding finding_from_json(const Json& json) {
  Finding finding(text_at(json, "kind"),
                  parse_severity(text_at(json, "severity")).value_or(Severity::kInfo),
                  parse_blame(text_at(json, "blame")).value_or(Blame::kUnknown),
                  text_at(json, "summary"), text_at(json, "next"));
  finding.count = static_cast<std::uint64_t>(integer_at(json, "count").value_or(1));
  finding.fields = object_at(json, "fields");
  return finding;
}

std::string to_text(const Finding& finding) {
  return format("{}  {} ({}): {}\n      Next: {}\n", name_of(finding.severity),
                printable(finding.kind), name_of(finding.blame), printable(finding.summary),
                printable(finding.next));
}

std::vector<Finding> findings_from_json(const Json& list) {
  std::vector<Finding> findings;
  for (const auto& json : list) findings.push_back(finding_from_json(json));
  return findings;
}

}  // namespace stepmortem
