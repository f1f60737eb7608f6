// The screen of `list`. It has a row for each job, and for each cause among an array's tasks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "cli/output/page.h"
#include "cli/sources/user_names.h"
#include "cli/summary/common_cause.h"

namespace stepmortem {

class JobTable {
 public:
  void add(const Summary& job);
  bool empty() const { return entries_.empty(); }
  // With a width of 0, nothing is cut.
  void add_to(Page& page, std::size_t width) const;

 private:
  struct Entry {
    std::string job, user, name, state;
    Blame blame = Blame::kUnknown;
    std::int64_t array = 0;
    std::set<long> tasks;
    Duration last_seen{};
    CommonCause cause;
  };

  UserNames users_;
  std::vector<Entry> entries_;
  // The key is an array, its user, a state and a cause. The value is an index into entries_.
  std::map<std::tuple<std::int64_t, std::string, std::string, std::string>, std::size_t> folds_;
};

}  // namespace stepmortem
