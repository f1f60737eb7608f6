// Keeps an adapter that hangs in firmware from holding up a snapshot of the others.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/base/child.h"
#include "common/base/clock.h"
#include "common/config/config.h"
#include "common/fabric/snapshot.h"

namespace stepmortem {

struct Probe {
  std::string name;                   // The probe's lock file is named after this.
  std::function<std::string()> read;  // Returns an encoded answer.
};

template <typename Read>
Probe make_probe(std::string name, Read read) {
  return {std::move(name), [read] { return encode_answer(Result<decltype(read())>(read())); }};
}

struct ProbeAnswer {
  // Returns an empty value if the probe did not finish.
  template <typename T>
  T as() const {
    return decode_answer<T>(text).value_or({});
  }

  Reading reading = Reading::kFailed;
  std::string text;
};

// Returns an empty string if no state folder is both safe and writable, as for an ordinary user.
// The probes then run without locks.
std::string make_lock_directory(const Config& config);

// Runs the probes in child processes, and returns an answer for each. One child does them all
// unless one stalls. A probe that is stuck keeps its lock in `lock_directory`, so later calls,
// from any program, report it as hung at once instead of leaving another child behind.
std::vector<ProbeAnswer> run_probes(const std::vector<Probe>& probes,
                                    const std::string& lock_directory, Duration timeout);

}  // namespace stepmortem
