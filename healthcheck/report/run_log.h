// Logs what has changed, to syslog and to the node's history in the spool. A state that lasts over
// many runs is logged only once.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "common/events/event_writer.h"
#include "healthcheck/checks/run_checks.h"

namespace stepmortem {

class RunLog {
 public:
  explicit RunLog(const Config& config) : config_(config) {}

  void record_findings(const CheckResult& result, SavedState& saved);
  // `jobs` are the jobs that were running at a drain. Returns the line to print, which is empty if
  // there is nothing to say.
  std::string record_outcome(const Outcome& outcome, const std::vector<std::string>& jobs,
                             SavedState& saved);
  // Logs what could not be read, unless the previous run logged the same.
  void record_notices(const std::vector<std::string>& notices, SavedState& saved);
  void record_panics(const std::vector<Finding>& panics);
  void record_action(int priority, const std::string& action, const std::string& text);
  // Also writes to standard error, which slurmd logs after a failed run.
  void record_failure(const Error& error);
  // Logs a failure that has been worked around, at most once in a run.
  void record_warning(const std::string& text);
  // Returns whether this run has added to the node's history.
  bool has_written() const { return writer_ != nullptr; }
  bool has_failures() const { return has_failures_; }

 private:
  template <typename Body>
  void write(const Body& body);

  const Config& config_;
  std::unique_ptr<EventWriter> writer_;
  std::set<std::string> warnings_;
  bool has_failures_ = false;
};

}  // namespace stepmortem
