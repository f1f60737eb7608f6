// The recorder's loop never blocks. It hands all that can to children, through this queue.
#pragma once

#include <functional>
#include <list>
#include <map>

#include "common/base/child.h"
#include "recorder/loop/waiting.h"

namespace stepmortem {

// Something that can hang or crash, and so is done in a child.
struct Errand {
  // Errands of one lane may hang for one reason, such as one user's dead mount.
  std::string lane;
  Duration time_limit{};
  std::function<void(int output)> work;
  // Gets what was written, even if `outcome` says that the child did not finish. It is always
  // called, and never from within submit().
  std::function<void(const std::string& output, const Result<void>& outcome)> then;
  // Asked when the child starts, for the descriptors that it needs.
  std::function<std::vector<int>()> descriptors;
};

// An errand whose child answers with one value. `take` is also told why the child gave none.
template <typename T>
Errand question(std::string lane, Duration time_limit, std::function<Result<T>()> ask,
                std::function<void(Result<T> answer)> take) {
  return {std::move(lane), time_limit,
          [ask = std::move(ask)](int output) { write_all(output, encode_answer(ask())); },
          [take = std::move(take)](const std::string& output, const Result<void>& outcome) {
            take(outcome ? decode_answer<T>(output) : outcome.error());
          }};
}

// Runs errands, a few at a time in each lane. A lane whose children outlive SIGKILL gets no more.
class Helpers {
 public:
  void submit(Errand errand, std::size_t most_at_once = 1);
  // The same after a pause, during which it takes no place in its lane.
  void submit_after(Duration pause, Errand errand, std::size_t most_at_once = 1);
  void advance();
  void add_waits(Waiting& waiting) const;
  bool idle() const { return lanes_.empty() && postponed_.empty(); }

 private:
  struct Running {
    explicit Running(Errand its_errand);
    Errand errand;
    Child child;
  };
  struct Lane {
    std::size_t most_at_once = 1;
    std::list<Errand> queued;
    std::list<Running> running;
  };
  void collect(const std::string& name, Lane& lane);
  void start_queued(const std::string& name, Lane& lane);
  Result<void> check_room(const std::string& name, const Lane& lane);

  std::map<std::string, Lane> lanes_;
  std::multimap<std::string, pid_t> stuck_;
  std::multimap<Duration, std::pair<Errand, std::size_t>> postponed_;  // By when they are due.
};

}  // namespace stepmortem
