#include "cli/record/boot_clock.h"

namespace stepmortem {
namespace {

// A writer reads one clock after the other, and may lose the CPU in between.
constexpr std::chrono::milliseconds kReadingJitter{100};

struct Boot {
  ClockReadings clocks;
  std::vector<std::size_t> node_steps;
};

// Returns for each step the sorted times at which it started on its nodes. Each time is by that
// node's wall clock as it was set then.
std::map<std::string, std::vector<Duration>> list_starts(const std::vector<NodeStep>& node_steps,
                                                         const std::vector<ClockReadings>& clocks) {
  std::map<std::string, std::vector<Duration>> starts;
  for (std::size_t index = 0; index < node_steps.size(); ++index) {
    if (const auto& first = clocks[index].first)
      starts[node_steps[index].step].push_back(first->boot_time + first->uptime);
  }
  for (auto& [step, times] : starts) std::sort(times.begin(), times.end());
  return starts;
}

// Returns how far `time` is from the median of `sorted`. One element equal to `own` is left out, so
// that a node is compared only with the others.
Duration distance_from_others(const std::vector<Duration>& sorted, Duration own, Duration time) {
  const std::size_t middle = (sorted.size() - 1) / 2;
  return std::chrono::abs(time - sorted[sorted[middle] < own ? middle : middle + 1]);
}

// A clock is usually set because it was wrong, so the later setting is preferred. But a step starts
// on all its nodes at once. If the earlier setting puts that start closer to the other nodes'
// starts, it is taken instead.
Duration choose_boot_time(const Boot& boot, const std::vector<NodeStep>& node_steps,
                          const std::vector<ClockReadings>& clocks,
                          const std::map<std::string, std::vector<Duration>>& starts) {
  const Duration earlier = boot.clocks.first->boot_time;
  const Duration later = boot.clocks.last.boot_time;
  Duration in_favour_of_earlier{};
  for (const std::size_t index : boot.node_steps) {
    const auto& all = starts.at(node_steps[index].step);
    if (all.size() < 2) continue;
    const auto& [uptime, boot_time] = *clocks[index].first;
    in_favour_of_earlier +=
        std::clamp<Duration>(distance_from_others(all, boot_time + uptime, later + uptime) -
                                 distance_from_others(all, boot_time + uptime, earlier + uptime),
                             -std::chrono::hours(1), std::chrono::hours(1));
  }
  return in_favour_of_earlier > Duration() ? earlier : later;
}

template <typename Body>
void restamp(Recorded<Body>& recorded, Duration boot_time) {
  if (recorded.uptime == Duration()) return;
  recorded.correction = boot_time + recorded.uptime - recorded.time;
  recorded.time += recorded.correction;
}

template <typename Body>
void restamp(RecordedList<Body>& facts, Duration boot_time) {
  for (auto& recorded : facts) restamp(recorded, boot_time);
  sort_by(facts, [](const auto& recorded) { return std::pair(recorded.time, recorded.sequence); });
}

void restamp(NodeStep& node_step, const ClockReadings& clocks, Duration boot_time) {
  node_step.started = boot_time + clocks.first->uptime;
  if (clocks.last_seen != Duration()) node_step.last_seen = boot_time + clocks.last_seen;
  for (auto& [rank, task] : node_step.tasks) {
    if (task.ended_uptime != Duration()) task.ended = boot_time + task.ended_uptime;
  }
  std::apply([&](auto&... facts) { (restamp(facts, boot_time), ...); },
             node_step.recorded_events());
  for (auto& [key, crash] : std::exchange(node_step.task_crashes, {})) {
    const Duration time = crash.uptime == Duration() ? key.first : boot_time + crash.uptime;
    node_step.task_crashes[{time, key.second}] = std::move(crash);
  }
}

}  // namespace

void ClockReadings::add(Duration time, Duration uptime) {
  if (uptime == Duration()) return;
  const Reading reading{uptime, time - uptime};
  merge({"", reading, reading, reading.boot_time, reading.boot_time});
}

void ClockReadings::merge(const ClockReadings& other) {
  if (!other.first) return;
  const bool is_empty = !first;
  if (is_empty || other.first->uptime < first->uptime) first = other.first;
  if (is_empty || other.last.uptime > last.uptime) last = other.last;
  if (is_empty || other.lowest_boot_time < lowest_boot_time)
    lowest_boot_time = other.lowest_boot_time;
  if (is_empty || other.highest_boot_time > highest_boot_time)
    highest_boot_time = other.highest_boot_time;
}

std::set<std::string> undo_clock_changes(std::vector<NodeStep>& node_steps,
                                         const std::vector<ClockReadings>& clocks) {
  // The key is the node and its boot id.
  std::map<std::pair<std::string_view, std::string_view>, Boot> boots;
  for (std::size_t index = 0; index < node_steps.size(); ++index) {
    if (!clocks[index].first || node_steps[index].clean) continue;
    Boot& boot = boots[{node_steps[index].node, clocks[index].boot}];
    boot.clocks.merge(clocks[index]);
    boot.node_steps.push_back(index);
  }
  std::set<std::string> nodes;
  std::map<std::string, std::vector<Duration>> starts;
  for (const auto& [key, boot] : boots) {
    if (boot.clocks.highest_boot_time - boot.clocks.lowest_boot_time <= kReadingJitter) continue;
    if (starts.empty()) starts = list_starts(node_steps, clocks);
    const Duration boot_time = choose_boot_time(boot, node_steps, clocks, starts);
    for (const std::size_t index : boot.node_steps)
      restamp(node_steps[index], clocks[index], boot_time);
    nodes.emplace(key.first);
  }
  return nodes;
}

}  // namespace stepmortem
