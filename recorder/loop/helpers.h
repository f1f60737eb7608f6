// The recorder's loop never blocks. It hands all work that can block to children, called helpers.
#pragma once

#include <functional>
#include <list>
#include <map>

#include "common/base/text.h"
#include "recorder/loop/rights.h"
#include "recorder/loop/waiting.h"

namespace stepmortem {

// Something that can hang or crash, and so is done in a child.
struct HelperTask {
  using Then = std::function<void(const std::string& output, const Result<void>& outcome)>;

  // Tasks that may hang for one reason, such as one user's dead mount, share a queue.
  std::string queue;
  Duration time_limit;
  AnyWork work;
  // The loop calls this exactly once, and never from within submit(). It gets the child's answers,
  // even if `outcome` says that the child did not finish.
  Then then;
  // The loop calls this when the child starts, for the descriptors that the child needs.
  std::function<std::vector<int>()> descriptors;
};

// A task whose child answers once. `take` gets a Result<T>: the answer, or why the child failed.
template <typename T, typename Take>
HelperTask question(std::string queue, Duration time_limit, Work<T> ask, Take take) {
  return {
      std::move(queue), time_limit, std::move(ask),
      [take = Reply<T>(std::move(take))](const std::string& output, const Result<void>& outcome) {
        take(outcome ? decode_answer<T>(output) : outcome.error());
      }};
}

// Removes the whole answers from `output` and returns them, for a child whose answers add up.
template <typename T>
std::vector<Result<T>> take_answers(std::string& output) {
  std::vector<Result<T>> answers;
  take_lines(output, [&](std::string_view line) { answers.push_back(decode_answer<T>(line)); });
  return answers;
}

// The last whole answer, for a child whose answers replace each other. Empty if there is none.
std::string_view last_answer_in(std::string_view output);

// Runs tasks, `most_at_once` of a queue at a time. Once that many of a queue's children have
// outlived SIGKILL, its tasks fail at once until one of them has died.
class Helpers {
 public:
  // During the pause, the task takes no place in its queue.
  void submit(HelperTask task, std::size_t most_at_once = 1, Duration pause = {});
  void advance();
  void add_waits(Waiting& waiting) const;
  bool idle() const { return queues_.empty() && postponed_.empty(); }

 private:
  struct Running {
    explicit Running(HelperTask its_task);
    HelperTask task;
    Child child;
  };
  struct Queue {
    std::size_t most_at_once = 1;
    std::list<HelperTask> pending;
    std::list<Running> running;
  };
  void collect(const std::string& name, Queue& queue);
  void start_queued(const std::string& name, Queue& queue);
  Result<void> check_room(const std::string& name, const Queue& queue);

  std::map<std::string, Queue> queues_;
  std::multimap<std::string, pid_t> stuck_;
  std::multimap<Duration, std::pair<HelperTask, std::size_t>>
      postponed_;  // The key is when it is due.
};

}  // namespace stepmortem
