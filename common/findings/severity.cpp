#include "common/findings/severity.h"

#include "common/base/enum_names.h"

namespace stepmortem {
namespace {

constexpr std::string_view kSeverityNames[] = {"info", "warn", "fail"};
constexpr std::string_view kBlameNames[] = {"node",  "fabric",      "peer", "storage",
                                            "slurm", "application", "none", "unknown"};

}  // namespace

std::string_view name_of(Severity severity) {
  return enum_name(kSeverityNames, severity);
}

std::string_view name_of(Blame blame) {
  return enum_name(kBlameNames, blame);
}

std::optional<Severity> parse_severity(std::string_view name) {
  return enum_named<Severity>(kSeverityNames, name);
}

std::optional<Blame> parse_blame(std::string_view name) {
  return enum_named<Blame>(kBlameNames, name);
}

}  // namespace stepmortem
