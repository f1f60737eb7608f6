// The steps that all modes share: load the saved state, probe the node, run the checks, and save
// and publish the result.
#pragma once

#include "common/base/files.h"
#include "healthcheck/checks/run_checks.h"
#include "healthcheck/report/run_log.h"
#include "healthcheck/state/state_files.h"

namespace stepmortem {

// Keeps two runs on one node from saving state at the same time. The error's code is EWOULDBLOCK if
// another run holds the lock until the deadline.
Result<UniqueFd> take_run_lock(const Config& config, Deadline deadline);

class CheckRun {
 public:
  // A run that only reports has its own position in the logs, so that it cannot consume a message
  // that should drain the node.
  enum class Purpose { kToAct, kToReport };
  CheckRun(const Config& config, Purpose purpose)
      : config_(config), purpose_(purpose), files_(config), saved_(files_.load()), log_(config) {}

  // Observes the node and runs the checks. It may be called several times in a run, and each time
  // compares counters and logs with those of the previous run.
  void probe();

  // The next three functions may be called only while the run lock is held.
  void log_findings() { log_.record_findings(result_, saved_); }
  // Returns false if the state could not be saved. The failure has then been logged.
  bool save_state();
  // A run calls this once, at its end. It saves the counters, publishes the snapshot and the
  // metrics, and trims the spool if no recorder is running.
  void finish(Deadline deadline);

  const Observation& seen() const { return seen_; }
  const CheckResult& result() const { return result_; }
  SavedState& saved() { return saved_; }
  RunLog& log() { return log_; }
  // Makes finish() drop all flaps seen so far, including those of this run.
  void forget_flaps() { forget_flaps_ = true; }

 private:
  void remember_logs();
  void publish();

  const Config& config_;
  Purpose purpose_;
  StateFiles files_;
  SavedState saved_;
  RunLog log_;
  Observation seen_;
  CheckResult result_;
  bool forget_flaps_ = false;
};

}  // namespace stepmortem
