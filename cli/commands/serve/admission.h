// Decides whether a user's query is worked on now, or refused at once.
#pragma once

#include <sys/types.h>

#include <map>

#include "common/base/clock.h"
#include "common/base/result.h"

namespace stepmortem {

class Admission {
 public:
  // From the text of /etc/subuid. With those, one user can ask under thousands of uids.
  explicit Admission(std::string_view subordinate_uids = "");

  // Times are uptimes. The error is for the user.
  Result<void> admit(uid_t user, Duration now);
  void release(uid_t user);
  // Queries are then refused for a while, and do not each wait for it.
  void note_hung_archive(Duration now);

 private:
  struct Account {
    int at_work = 0;
    Duration paid_until{};
  };

  Account& account_of(uid_t user);

  std::map<uid_t, uid_t> range_sizes_;  // By first uid.
  std::map<uid_t, Account> accounts_;
  int at_work_ = 0;
  Duration hung_until_{};
};

}  // namespace stepmortem
