#include "recorder/loop/helpers.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMostQueued = 1024;

}  // namespace

void Helpers::submit(Errand errand, std::size_t most_at_once) {
  Lane& lane = lanes_[errand.lane];
  lane.most_at_once = most_at_once;
  lane.queued.push_back(std::move(errand));
}

void Helpers::submit_after(Duration pause, Errand errand, std::size_t most_at_once) {
  postponed_.emplace(uptime() + pause, std::pair(std::move(errand), most_at_once));
}

void Helpers::advance() {
  while (!postponed_.empty() && postponed_.begin()->first <= uptime()) {
    auto& [errand, most_at_once] = postponed_.begin()->second;
    submit(std::move(errand), most_at_once);
    postponed_.erase(postponed_.begin());
  }
  erase_if(stuck_, [](const auto& entry) { return !is_stuck(entry.second); });
  for (auto entry = lanes_.begin(); entry != lanes_.end();) {
    auto& [name, lane] = *entry;
    collect(name, lane);
    start_queued(name, lane);
    entry = lane.queued.empty() && lane.running.empty() ? lanes_.erase(entry) : std::next(entry);
  }
}

Helpers::Running::Running(Errand its_errand)
    : errand(std::move(its_errand)),
      child({"the helper", errand.time_limit, errand.work,
             errand.descriptors ? errand.descriptors() : std::vector<int>()}) {}

void Helpers::collect(const std::string& name, Lane& lane) {
  for (auto next = lane.running.begin(); next != lane.running.end();) {
    // SIGCHLD wakes the recorder for a child that has not exited yet.
    const auto outcome = next->child.outcome();
    if (!outcome) {
      ++next;
      continue;
    }
    if (is_stuck(next->child.pid())) stuck_.emplace(name, next->child.pid());
    const std::string output = std::move(next->child.output());
    const Errand errand = std::move(next->errand);
    next = lane.running.erase(next);
    errand.then(output, *outcome);
  }
}

Result<void> Helpers::check_room(const std::string& name, const Lane& lane) {
  if (lane.queued.size() >= kMostQueued) return Error{"too much work is waiting"};
  if (stuck_.count(name) >= lane.most_at_once)
    return Error{"an earlier helper is still stuck in the kernel"};
  return {};
}

void Helpers::start_queued(const std::string& name, Lane& lane) {
  while (!lane.queued.empty() &&
         (lane.running.size() < lane.most_at_once || lane.queued.size() > kMostQueued)) {
    Errand errand = std::move(lane.queued.front());
    lane.queued.pop_front();
    if (const auto room = check_room(name, lane)) {
      lane.running.emplace_back(std::move(errand));
    } else {
      errand.then("", room);
    }
  }
}

void Helpers::add_waits(Waiting& waiting) const {
  if (!postponed_.empty()) waiting.until(postponed_.begin()->first);
  for (const auto& [name, lane] : lanes_) {
    if (!lane.queued.empty() && lane.running.size() < lane.most_at_once) waiting.until(Duration());
    for (const auto& running : lane.running) {
      waiting.on(running.child.output_fd());
      // No SIGCHLD comes of one that could not be started.
      waiting.until(running.child.pid() > 0 ? running.child.deadline() : Duration());
    }
  }
}

}  // namespace stepmortem
