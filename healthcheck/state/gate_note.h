// The gate leaves a note for the next run of the health check. It does not update the saved state
// itself, because a starting job cannot wait for the run lock.
#pragma once

#include "healthcheck/drain/policy.h"

namespace stepmortem {

struct GateNote {
  std::optional<DrainHistory> history;  // This is set if the gate has drained the node.
  Duration at{};                        // Both times are uptimes.
  Duration withheld_until{};
  bool may_yet_drain = false;  // The gate's drain request has had no answer yet.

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

// Merges the note into the policy's state, so that the health check can give back or end the gate's
// drain. Returns false if there is no note.
bool adopt_gate_note(const Config& config, DrainState& state, DrainHistory& history);
void remove_gate_note(const Config& config);

}  // namespace stepmortem
