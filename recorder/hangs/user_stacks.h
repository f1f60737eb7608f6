// The part of a stack sample that reads a job's memory and files, and so can hang or crash.
#pragma once

#include "recorder/hangs/stack_sample.h"
#include "recorder/hangs/threads.h"

namespace stepmortem {

struct UnwoundThread {
  ThreadHistory history;
  std::string stack;  // Threads at one place share this id. A routine sample has none.

  template <typename Key>
  void keys(Key& key) {
    key("history", history);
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
  const SampleRequest& sample;
  const std::vector<SeenThread>& threads;
  const ThreadHistories& histories;
  const std::map<std::string, UniqueFd>& caught_roots;  // The key is the mount namespace.
  Deadline deadline;
};

// The child copies the threads' stacks as root, and unwinds them as the job's user. It answers with
// UserStacks after each stage: addresses, names, and Python's frames.
ChildTask stack_reader_task(const UserStacksRequest& request, std::vector<int> descriptors);

}  // namespace stepmortem
