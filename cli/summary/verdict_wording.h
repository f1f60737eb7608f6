// Puts a decision into words. Every sentence of a verdict is made here, after all has been decided.
#pragma once

#include "cli/verdict/verdict.h"

namespace stepmortem {

struct Citation {
  // This is the finding's place in Summary::findings. Only a launcher's report of a rank has none.
  std::optional<std::size_t> index;
  std::string sentence;
  bool is_restated = false;  // The verdict's summary already says it.
};

// Unlike a Decision, a verdict points at nothing, so it can outlive its job's summary.
struct Verdict {
  Blame blame = Blame::kUnknown;
  std::string_view rule;
  std::string kind;             // This is the kind of the finding that decided, if one did.
  std::set<std::string> nodes;  // These are to blame. The set is empty unless the blame is `node`.
  bool is_from_output = false;  // Only the job's own output supports the blame.
  std::string summary;
  std::vector<std::string> stack_summary;  // These sentences say where the ranks stood.
  std::string next;
  std::string gist;  // This is the cause without ranks and nodes. It groups an array's tasks.
  std::vector<Citation> evidence, consequences;
};

Verdict word_verdict(const Decision& decision, const JobEvidence& job);

// Returns the summary and the stack summary as one text, without the last full stop.
std::string whole_summary(const Verdict& verdict);

inline std::vector<std::string> sentences_of(const std::vector<Citation>& citations) {
  return transformed(citations, [](const Citation& one) { return one.sentence; });
}

// If a job only hung or ran out of time, a crash such as mpirun's on its way out explains nothing.
inline bool stacks_come_before_crashes(const Verdict& verdict) {
  return verdict.blame == Blame::kNone && !verdict.stack_summary.empty();
}

}  // namespace stepmortem
