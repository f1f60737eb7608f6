// Decides whether a user's query is worked on now, or refused at once.
#pragma once

#include <sys/types.h>

#include <map>

#include "common/base/clock.h"
#include "common/base/result.h"

namespace stepmortem {

class Admission {
 public:
  // Takes the text of /etc/subuid. One user can ask under thousands of subordinate uids, so each
  // range of them counts as one user.
  explicit Admission(std::string_view subordinate_uids = "");

  // `now` is the node's uptime. An error refuses the query, and is shown to the user. After a
  // success, call release() when the query has ended.
  Result<void> admit(uid_t user, Duration now);
  void release(uid_t user);
  // Refuses all queries for a while, so that they do not each wait for the hung archive.
  void note_hung_archive(Duration now);

 private:
  struct Account {
    int at_work = 0;
    Duration paid_until{};
  };

  Account& account_of(uid_t user);

  std::map<uid_t, uid_t> range_sizes_;  // The sizes of the subordinate ranges, by first uid.
  std::map<uid_t, Account> accounts_;
  int at_work_ = 0;
  Duration hung_until_{};
};

}  // namespace stepmortem
