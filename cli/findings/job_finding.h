// A finding with its place in a job. Like findings of several nodes are one.
#pragma once

#include <set>

#include "common/base/text.h"
#include "common/events/recorder_events.h"

namespace stepmortem {

// Whether the job depended on the port, GPU or disk that a finding is about.
enum class Use {
  kNo,
  kUnlikely,  // It counts only if the job complained.
  kUnknown,   // It leaves the blame in doubt, unless the job complained.
  kYes,
};

struct JobFinding : Finding {
  JobFinding() = default;
  JobFinding(Finding finding, std::set<std::string> its_nodes, int its_restart, Duration earliest)
      : Finding(std::move(finding)),
        nodes(std::move(its_nodes)),
        restart(its_restart),
        time(earliest) {}

  // The user's word, which no node has confirmed.
  bool is_from_output() const { return log && event::is_job_output(*log); }

  std::optional<event::LogSource> log;  // If it comes from one.
  std::string quote;                    // For one from a log: its sentence, without the place.
  std::set<std::string> nodes;
  std::set<std::string> steps;
  int restart = 0;
  Duration time{};  // When it first happened; or, unless `is_timed`, the soonest that it can have.
  bool is_timed = true;
  std::string first_node;
  Duration last_known = Duration::max();  // The latest that it can have held, by any witness.
  std::optional<Duration> over_at;
  Use use = Use::kYes;
  bool follows_cancel = false;  // In the job's output, it stands after slurmstepd's notice.
};

// For a log's sentence that becomes part of another.
inline std::string without_full_stop(std::string sentence) {
  if (ends_with(sentence, ".") && !ends_with(sentence, "...")) sentence.pop_back();
  return sentence;
}

}  // namespace stepmortem
