// With whose rights a child of the recorder works, and how it answers.
//
// A child runs a Work, and only the as_... functions below make one. They take the rights before
// they call the function that they were given. So this lists all that runs as root:
//
//   grep -rnE '\bas_root' recorder --include='*.cpp'
//
// and the same with as_(root|job_user) lists every child. Whatever a child starts in turn, such as
// scontrol or py-spy, inherits the rights that the child has at that moment.
//
// Every answer is one line with an Answer<T> (common/base/child.h). A child that may hang halfway
// answers after each stage, so that what it has found so far survives its time limit.
#pragma once

#include <functional>

#include "common/base/child.h"
#include "common/base/user_rights.h"

namespace stepmortem {

// Sends one answer from the child to its parent.
template <typename T>
using Reply = std::function<void(Result<T> answer)>;

// What a child does, and with whose rights.
class AnyWork {
 public:
  // Child calls this after the fork.
  void operator()(int output) const { run_(output); }

 protected:
  explicit AnyWork(std::function<void(int output)> run) : run_(std::move(run)) {}

 private:
  std::function<void(int output)> run_;
};

// Work whose answers are of type T.
template <typename T>
class Work : public AnyWork {
  template <typename Value, typename Function>
  friend Work<Value> as_root(Function function);
  explicit Work(std::function<void(int output)> run) : AnyWork(std::move(run)) {}
};

// The child keeps the recorder's rights, so it must not parse a file of a user's. `function` either
// returns the only answer, or takes a Reply<T> and answers as often as it likes.
template <typename T, typename Function>
Work<T> as_root(Function function) {
  return Work<T>([function = std::move(function)](int output) {
    const Reply<T> reply = [output](Result<T> answer) {
      write_all(output, encode_answer(std::move(answer)));
    };
    if constexpr (std::is_invocable_v<Function>) {
      reply(function());
    } else {
      function(reply);
    }
  });
}

// The same for a child that becomes another program.
inline ChildTask as_root(ChildTask program) {
  return program;
}

// The child is root, since it reads and marks the spool. For each access to ArchiveDir it changes
// to ArchiveUser and back, with work_in_archive(). That is for NFS, and does not confine it.
template <typename T, typename Function>
Work<T> as_root_and_archive_user(Function function) {
  return as_root<T>(std::move(function));
}

struct JobUser {
  uid_t uid = 0;
  gid_t gid = 0;
  std::string step_file;  // The plugin's file of events, whose lock shows that the step lives.
};

// `prepare` runs as root and returns a Result. The child then gives root up for good, and has the
// user's rights for files alone. `function` gets what was prepared, and returns the answer. If
// either of the first two steps fails, its error is the answer.
template <typename T, typename Prepare, typename Function>
Work<T> as_root_then_job_user(const JobUser& user, Prepare prepare, Function function) {
  return as_root<T>([user, prepare, function]() -> Result<T> {
    const auto prepared = prepare();
    if (!prepared) return prepared.error();
    if (const auto taken = take_file_rights_of(user.uid, user.gid); !taken) return taken.error();
    return function(*prepared);
  });
}

// The same with nothing to do as root.
template <typename T, typename Function>
Work<T> as_job_user(const JobUser& user, Function function) {
  return as_root_then_job_user<T>(
      user, [] { return Result(true); }, [function](bool /*prepared*/) { return function(); });
}

// The user's rights for files are not enough for two things: py-spy must read the user's processes,
// and a user's own FUSE mount admits nobody else. A child that reads stacks gets this for those.
class UserFork {
 public:
  // Gives root up for the user's rights for files, and keeps the right to become that user.
  static Result<UserFork> give_up_root(const JobUser& user);

  // Runs `work` in a fork that is the user in full, but only while the step lives. When the step
  // wants to end, the fork is killed with its children, before any Epilog can see them.
  void as_job_user_in_full(const std::function<void()>& work) const;

 private:
  explicit UserFork(JobUser user) : user_(std::move(user)) {}

  JobUser user_;
  UniqueFd step_file_;
};

// Like as_root_then_job_user(), but `prepare` cannot fail, and `function` also gets a UserFork and
// a Reply<T>.
template <typename T, typename Prepare, typename Function>
Work<T> as_root_then_job_user_with_fork(const JobUser& user, Prepare prepare, Function function) {
  return as_root<T>([user, prepare, function](const Reply<T>& reply) {
    auto prepared = prepare();
    const auto fork = UserFork::give_up_root(user);
    if (!fork) return reply(fork.error());
    function(prepared, *fork, reply);
  });
}

}  // namespace stepmortem
