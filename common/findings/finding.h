// A finding is anything that was judged, whether it came from a port, a log line or a crash.
#pragma once

#include "common/base/json.h"
#include "common/findings/kinds.h"

namespace stepmortem {

// This says what is wrong with a port or another component of the node. Drain reasons hold these
// words and outlive an upgrade, so none is ever changed.
enum class FaultType {
  kNone,
  kDown,
  kMissing,
  kNoSm,
  kDegraded,
  kErrors,
  kFlapping,
  kLowMtu,
  kNoAddress,
  kNotJoined,
  kNoGroup,
  kSmSilent,
  kHung,
  kPcieSlow,
  kNoVerbs,
  kFatal,
  kLbug,
  kOrphaned,
  kLogged,
  kNoUplink,
  kNoDevice,
  kLimited,
  kGidMoved,
  kSaturated
};
constexpr auto names_of(FaultType /*any*/) {
  return std::array{"",         "down",      "missing",    "no SM",      "degraded",  "errors",
                    "flapping", "low MTU",   "no address", "not joined", "no group",  "SM silent",
                    "hung",     "PCIe slow", "no verbs",   "fatal",      "LBUG",      "orphaned",
                    "logged",   "no uplink", "no RDMA",    "limited",    "GID moved", "saturated"};
}

struct Finding {
  Finding() = default;
  // Both constructors take the severity and the blame from the kind.
  Finding(std::string_view kind_name, std::string what_was_seen, std::string next_step);
  Finding(std::string_view kind_name, std::string its_object, FaultType its_fault,
          std::string what_was_seen, std::string next_step);

  // Returns the row of kinds.cpp by which the verdict treats the finding.
  const Kind& meaning() const;
  // Returns "ib0 not joined: DETAIL", or the detail alone if there is no object.
  std::string summary() const;

  std::string kind;
  Severity severity = Severity::kInfo;
  Blame blame = Blame::kUnknown;
  // Only the code that judges a node sets `object` and `fault`. A stored finding has them as part
  // of its sentence.
  std::string object;
  FaultType fault = FaultType::kNone;
  std::string detail;
  std::string next;
  std::uint64_t count = 1;
  Json fields = Json::object();  // The verdict reads these only through facts.cpp.

  template <typename Key>
  void keys(Key& key) {
    key("kind", kind);
    key("severity", severity);
    key("blame", blame);
    key("next", next);
    key("count", count);
    key("fields", fields);
    if constexpr (Key::kReads) key("summary", detail);
    if constexpr (!Key::kReads) key("summary", summary());
  }
};

// Returns "fail  port.down (node): SUMMARY", which is not escaped.
std::string headline_of(const Finding& finding);
// Returns two escaped lines for a terminal: what was seen, then the next step.
std::string to_text(const Finding& finding);

}  // namespace stepmortem
