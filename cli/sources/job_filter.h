// The options by which `list` and `top` choose jobs.
#pragma once

#include "cli/summary/summary.h"
#include "common/base/result.h"

namespace stepmortem {

// The options as the command line gave them. All but the times are comma-separated lists.
struct FilterOptions {
  std::string start;
  std::string end;
  std::string users;
  std::string nodes;
  std::string blames;
  std::string kinds;
  bool all = false;
};

class JobFilter {
 public:
  static Result<JobFilter> parse(const FilterOptions& options);
  bool accepts(const Summary& summary) const;

  std::optional<Duration> start;
  std::optional<Duration> end;
  bool with_clean = false;
  std::optional<std::int64_t> owner;  // If set, only this user's jobs match, as in JobChoice.

 private:
  std::set<std::string> users_;
  std::set<std::int64_t> uids_;
  std::set<std::string> nodes_;
  std::set<std::string> blames_;
  std::vector<std::string> kinds_;
};

}  // namespace stepmortem
