#include "recorder/loop/helpers.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMostQueued = 1024;

}  // namespace

std::string_view last_answer_in(std::string_view output) {
  const auto lines = split(output, '\n');
  return lines.size() < 2 ? "" : lines[lines.size() - 2];
}

void Helpers::submit(HelperTask task, std::size_t most_at_once, Duration pause) {
  if (pause > Duration()) {
    postponed_.emplace(uptime() + pause, std::pair(std::move(task), most_at_once));
    return;
  }
  Queue& queue = queues_[task.queue];
  queue.most_at_once = most_at_once;
  queue.pending.push_back(std::move(task));
}

void Helpers::advance() {
  while (!postponed_.empty() && postponed_.begin()->first <= uptime()) {
    auto& [task, most_at_once] = postponed_.begin()->second;
    submit(std::move(task), most_at_once);
    postponed_.erase(postponed_.begin());
  }
  erase_if(stuck_, [](const auto& entry) { return !is_stuck(entry.second); });
  for (auto entry = queues_.begin(); entry != queues_.end();) {
    auto& [name, queue] = *entry;
    collect(name, queue);
    start_queued(name, queue);
    entry =
        queue.pending.empty() && queue.running.empty() ? queues_.erase(entry) : std::next(entry);
  }
}

Helpers::Running::Running(HelperTask its_task)
    : task(std::move(its_task)),
      child({"the helper", task.time_limit, task.work,
             task.descriptors ? task.descriptors() : std::vector<int>()}) {}

void Helpers::collect(const std::string& name, Queue& queue) {
  for (auto next = queue.running.begin(); next != queue.running.end();) {
    // SIGCHLD wakes the recorder for a child that has not exited yet.
    const auto outcome = next->child.outcome();
    if (!outcome) {
      ++next;
      continue;
    }
    if (is_stuck(next->child.pid())) stuck_.emplace(name, next->child.pid());
    const std::string output = std::move(next->child.output());
    const HelperTask task = std::move(next->task);
    next = queue.running.erase(next);
    task.then(output, *outcome);
  }
}

Result<void> Helpers::check_room(const std::string& name, const Queue& queue) {
  if (queue.pending.size() >= kMostQueued) return Error{"too much work is waiting"};
  if (stuck_.count(name) >= queue.most_at_once)
    return Error{"an earlier helper is still stuck in the kernel"};
  return {};
}

void Helpers::start_queued(const std::string& name, Queue& queue) {
  while (!queue.pending.empty() &&
         (queue.running.size() < queue.most_at_once || queue.pending.size() > kMostQueued)) {
    HelperTask task = std::move(queue.pending.front());
    queue.pending.pop_front();
    if (const auto room = check_room(name, queue)) {
      queue.running.emplace_back(std::move(task));
    } else {
      task.then("", room);
    }
  }
}

void Helpers::add_waits(Waiting& waiting) const {
  if (!postponed_.empty()) waiting.until(postponed_.begin()->first);
  for (const auto& [name, queue] : queues_) {
    if (!queue.pending.empty() && queue.running.size() < queue.most_at_once)
      waiting.until(Duration());
    for (const auto& running : queue.running) {
      waiting.on(running.child.output_fd());
      // A child that could not be started sends no SIGCHLD.
      waiting.until(running.child.pid() > 0 ? running.child.deadline() : Duration());
    }
  }
}

}  // namespace stepmortem
