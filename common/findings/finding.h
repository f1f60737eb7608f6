#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/json.h"
#include "common/findings/severity.h"

namespace stepmortem {

// Anything judged, whether it came from a port, a log line or a crash.
struct Finding {
  Finding() = default;
  Finding(std::string_view kind_name, Severity how_bad, Blame whose, std::string what_was_seen,
          std::string next_step);

  std::string kind;
  Severity severity = Severity::kInfo;
  Blame blame = Blame::kUnknown;
  std::string summary;
  std::string next;
  std::uint64_t count = 1;
  Json fields = Json::object();
};

Json to_json(const Finding& finding);
Json to_json(const std::vector<Finding>& findings);
Finding finding_from_json(const Json& json);
std::vector<Finding> findings_from_json(const Json& list);

// Two escaped lines for a terminal: what was seen, then the next step.
std::string to_text(const Finding& finding);

}  // namespace stepmortem
