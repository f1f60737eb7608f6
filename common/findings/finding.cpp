#include "common/findings/finding.h"

namespace stepmortem {

Finding::Finding(std::string_view kind_name, std::string what_was_seen, std::string next_step)
    : Finding(kind_name, "", FaultType::kNone, std::move(what_was_seen), std::move(next_step)) {}

Finding::Finding(std::string_view kind_name, std::string its_object, FaultType its_fault,
                 std::string what_was_seen, std::string next_step)
    : kind(kind_name),
      severity(kind_named(kind).severity),
      blame(kind_named(kind).blame),
      object(std::move(its_object)),
      fault(its_fault),
      detail(std::move(what_was_seen)),
      next(std::move(next_step)) {}

std::string Finding::summary() const {
  return fault == FaultType::kNone ? detail : format("{} {}: {}", object, name_of(fault), detail);
}

std::string headline_of(const Finding& finding) {
  return format("{}  {} ({}): {}", name_of(finding.severity), finding.kind, name_of(finding.blame),
                finding.summary());
}

std::string to_text(const Finding& finding) {
  return format("{}\n      Next: {}\n", printable(headline_of(finding)), printable(finding.next));
}

}  // namespace stepmortem
