// The part of a look that reads a job's memory and files, and so can hang or crash.
#pragma once

#include "recorder/hangs/stack_sample.h"
#include "recorder/hangs/threads.h"

namespace stepmortem {

struct UnwoundThread {
  Trail trail;
  std::string stack;  // Its id, which threads at one place share. Empty in a routine look.

  template <typename Key>
  void keys(Key& key) {
    key("trail", trail);
    key.if_set("stack", stack);
  }
};

struct UserStacks {
  std::vector<UnwoundThread> threads;
  std::vector<event::TaskStack> stacks;
  std::set<std::string> notes;

  template <typename Key>
  void keys(Key& key) {
    key("threads", threads);
    key("stacks", stacks);
    key("notes", notes);
  }
};

struct UserStacksRequest {
  const LookRequest& look;
  const std::vector<SeenThread>& threads;
  const Trails& trails;
  const std::map<std::string, UniqueFd>& caught_roots;  // By mount namespace.
  Deadline deadline;
};

// Call it in a child, which takes the rights of the job's user. It answers on `output` with a line
// of UserStacks after each stage: addresses, names, and Python's frames.
void read_user_stacks(const UserStacksRequest& request, int output);

}  // namespace stepmortem
