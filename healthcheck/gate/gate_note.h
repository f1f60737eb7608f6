// What the gate leaves for the next run of the health check. The gate does not write that run's
// memory, since a job cannot wait for the lock on it.
#pragma once

#include "healthcheck/drain/policy.h"

namespace stepmortem {

struct GateNote {
  std::optional<DrainHistory> history;  // If the gate has drained the node.
  Duration at{};                        // An uptime.
  Duration withheld_until{};
  bool may_yet_drain = false;  // The gate has not heard the end of its request.

  template <typename Key>
  void keys(Key& key) {
    key("history", history);
    key("at", at);
    key("withheld_until", withheld_until);
    key.if_set("may_yet_drain", may_yet_drain);
  }
};

std::optional<GateNote> read_gate_note(const Config& config);
Result<void> write_gate_note(const Config& config, const GateNote& note);

// Makes a drain of the gate's the health check's own, which it can give back or end. Returns
// whether there is a note.
bool adopt_gate_note(const Config& config, DrainState& state, DrainHistory& history);
void remove_gate_note(const Config& config);

}  // namespace stepmortem
