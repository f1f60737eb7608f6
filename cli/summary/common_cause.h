// Words the cause of several jobs at once, for the rows of `list` and `top`.
#pragma once

#include <cstddef>
#include <string>

#include "cli/summary/verdict_wording.h"

namespace stepmortem {

// Jobs whose verdicts have the same key ended for the same cause.
std::string cause_key(const Verdict& verdict);

// Takes verdicts that have the same key, and keeps only what its sentence needs.
class CommonCause {
 public:
  void add(const Verdict& verdict);

  std::size_t count() const { return count_; }
  // Returns the most that is true of all the jobs, or else an example.
  std::string sentence() const;

 private:
  std::size_t count_ = 0;
  std::string summary_, gist_;  // These are the first verdict's.
  bool summaries_differ_ = false, gists_differ_ = false;
};

}  // namespace stepmortem
