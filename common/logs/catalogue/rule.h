// A rule describes one family of messages. docs/logs.md explains each setting.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "common/findings/kinds.h"
#include "common/logs/catalogue/pattern.h"

namespace stepmortem {

// A writer is whoever prints a message. On a node, each log is read only with its writer's rules.
enum class Writer { kAny, kKernel, kGpfs, kProgram };
constexpr auto names_of(Writer /*any*/) {
  return std::array{"any", "kernel", "gpfs", "program"};
}

enum class RuleRole {
  kFinding,
  kFallback,  // It gives a finding only if no other rule matches the message.
  kRepeat,    // The message says how often the one before it was left out.
  kRecovery,  // The message says that a fault that another rule found is over.
  kIgnore,
  kFrame,  // The message is a frame of a traceback whose innermost frame comes last.
};
constexpr auto names_of(RuleRole /*any*/) {
  return std::array{"finding", "fallback", "repeat", "recovery", "ignore", "frame"};
}

struct Rule {
  std::string name;
  std::string kind;
  Writer writer = Writer::kAny;
  RuleRole role = RuleRole::kFinding;

  std::vector<std::string> keys;
  std::vector<Pattern> matches;
  std::vector<Pattern> details;
  std::vector<Pattern> later;
  std::vector<Pattern> wraps;
  std::string needs;  // The event is dropped if it lacks this field.
  std::size_t lines = 0;
  bool has_trace = false;
  bool conclusive = false;
  bool beside = false;
  bool carries = false;  // Its message gives no reason, so it gets that of the error before it.
  bool has_recovery = false;  // Another rule names this one in `clears`.

  std::vector<std::string> follows;  // These name kinds.
  std::vector<std::string> same;     // These name fields.
  std::vector<std::string> clears;   // These name rules.

  Severity severity = Severity::kWarn;
  std::optional<Blame> blame = Blame::kUnknown;  // It is empty if the completion status decides.
  std::string summary;
  std::string next;
};

}  // namespace stepmortem
