// Sums up troubled jobs by their cause and by their user.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "cli/output/page.h"
#include "cli/sources/user_names.h"
#include "cli/summary/common_cause.h"
#include "common/base/json.h"

namespace stepmortem {

class Totals {
 public:
  // Each of the two lists has at most `limit` entries, and the largest come first.
  explicit Totals(std::size_t limit) : limit_(limit) {}

  void add(const Summary& job);

  void add_to(Page& page, std::size_t width) const;
  Json causes_to_json() const;
  Json users_to_json() const;

 private:
  struct Group {
    std::size_t jobs = 0;
    std::set<std::string> users;
    std::map<std::string, CommonCause> causes;

    const CommonCause& commonest() const;
  };
  template <typename Key>
  auto leaders_of(const std::map<Key, Group>& groups) const;

  std::size_t limit_;
  UserNames names_;
  std::map<std::pair<Blame, std::string>, Group> by_kind_;
  std::map<std::string, Group> by_user_;
};

}  // namespace stepmortem
