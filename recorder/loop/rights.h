// For a child that reads a job's stacks. It has the user's rights for files alone, which is not
// enough for two things: py-spy must read the user's processes, and a user's own FUSE mount admits
// nobody else.
#pragma once

#include <functional>

#include "common/base/files.h"

namespace stepmortem {

struct StepsUser {
  uid_t uid = 0;
  gid_t gid = 0;
  std::string step_file;  // The plugin's file of events.
};

class UserRights {
 public:
  // Call it as root.
  static Result<UserRights> take(const StepsUser& user);

  // Runs `work` in a fork that is the user in full, but only while the step lives: when that wants
  // to end, the fork is killed with its children, before any Epilog can see them.
  void run_as_user(const std::function<void()>& work) const;

 private:
  explicit UserRights(StepsUser user) : user_(std::move(user)) {}

  StepsUser user_;
  UniqueFd step_file_;
};

}  // namespace stepmortem
