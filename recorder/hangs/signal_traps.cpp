#include "recorder/hangs/signal_traps.h"

#include <linux/perf_event.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "recorder/hangs/threads.h"
#include "recorder/loop/fd_messages.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// A trap takes 36 KiB of the kernel's memory.
constexpr std::size_t kMostTrappedProcesses = 1024;
constexpr std::size_t kMostFurtherThreads = 512;
constexpr std::size_t kMostTrapsInAProcess = 8;
constexpr std::size_t kMostTrapsAtOnce = 200;  // Their descriptors must fit in the socket's buffer.
constexpr Duration kLongestDying = 5s;

// It judges only a young thread. Routine samples measure how often an older one wakes.
bool began_too_busy(pid_t thread) {
  const auto status = read_process_status(thread);
  if (!status) return false;
  const Duration age =
      uptime() - Duration(1s) * static_cast<long>(status->start_ticks) / sysconf(_SC_CLK_TCK);
  return age < 10s && is_too_often_for_a_trap(count_wake_ups(thread), age);
}

}  // namespace

SignalTraps::SignalTraps(Helpers& helpers)
    : helpers_(helpers), fired_(epoll_create1(EPOLL_CLOEXEC)) {}

bool SignalTraps::was_tried(const Thread& thread) const {
  const auto process = traps_.find(thread.pid);
  return process != traps_.end() && process->second.count(thread.tid) > 0;
}

std::size_t SignalTraps::room_for_further_threads() const {
  std::size_t room = kMostFurtherThreads;
  for (const auto& [pid, of_process] : traps_)
    room -= std::min(room, of_process.size() - of_process.count(pid));
  return room;
}

std::vector<pid_t> SignalTraps::choose_threads(pid_t pid, const std::set<pid_t>& threads,
                                               std::size_t& room) const {
  const auto tried = traps_.find(pid);
  if (tried == traps_.end() && traps_.size() >= kMostTrappedProcesses) return {};
  std::vector<pid_t> chosen;
  if (threads.count(pid) > 0 && !was_tried({pid, pid})) chosen.push_back(pid);
  const std::size_t had = tried == traps_.end() ? 0 : tried->second.size();
  for (const pid_t tid : threads) {
    if (room == 0 || had + chosen.size() >= kMostTrapsInAProcess) break;
    if (tid == pid || was_tried({pid, tid})) continue;
    chosen.push_back(tid);
    --room;
  }
  return chosen;
}

void SignalTraps::set(const std::vector<Thread>& threads, const Tracepoints& tracepoints) {
  if (is_setting_) return;
  std::vector<Thread> chosen;
  for (const Thread& thread : threads) {
    if (chosen.size() == kMostTrapsAtOnce) break;
    if (traps_.count(thread.pid) == 0 && traps_.size() == kMostTrappedProcesses) continue;
    traps_[thread.pid][thread.tid];
    chosen.push_back(thread);
  }
  if (chosen.empty()) return;
  const auto ends = std::make_shared<FdChannel>(open_fd_channel());
  const auto work = [chosen, tracepoints, ends](const Reply<void>& /*reply*/) {
    for (std::size_t index = 0; index < chosen.size(); ++index) {
      if (began_too_busy(chosen[index].tid)) continue;
      if (const auto event = open_kill_event(chosen[index].tid, tracepoints))
        send_fd(ends->sender.get(), index, event->get());
    }
  };
  const auto then = [this, chosen, ends](const std::string&, const Result<void>&) {
    is_setting_ = false;
    while (auto message = receive_fd(ends->receiver.get()))
      install(chosen.at(message->number), std::move(message->content));
  };
  is_setting_ = true;
  helpers_.submit(
      {"traps", 5s, as_root<void>(work), then, [ends] { return std::vector{ends->sender.get()}; }},
      4);
}

void SignalTraps::install(const Thread& thread, UniqueFd event) {
  if (!was_tried(thread)) return;  // It has ended meanwhile.
  auto ring = map_thread_ring(std::move(event));
  if (!ring) return;
  // It is edge-triggered, since the sample stays in the ring until it is needed.
  epoll_event once{EPOLLIN | EPOLLET};
  epoll_ctl(fired_.get(), EPOLL_CTL_ADD, ring->fd(), &once);
  ioctl(ring->fd(), PERF_EVENT_IOC_ENABLE, 0);
  ring->close_fd();  // Every child of the recorder would have to close it.
  traps_[thread.pid][thread.tid] = std::move(*ring);
}

std::map<pid_t, SignalSample> SignalTraps::take(pid_t pid, const Tracepoints& tracepoints) {
  const auto process = traps_.find(pid);
  if (process == traps_.end()) return {};
  return take(process->second, tracepoints);
}

SignalTraps::Traps SignalTraps::hand_over(pid_t pid) {
  auto process = traps_.extract(pid);
  return process ? std::move(process.mapped()) : Traps();
}

std::map<pid_t, SignalSample> SignalTraps::take(Traps& traps, const Tracepoints& tracepoints) {
  std::map<pid_t, SignalSample> samples;
  for (auto& [tid, ring] : traps) {
    auto sample = ring ? take_thread_sample(*ring, tracepoints) : std::nullopt;
    if (sample && wall_time() - sample->time < kLongestDying)
      samples.emplace(tid, std::move(*sample));
  }
  return samples;
}

void SignalTraps::keep_only(pid_t pid, const std::set<pid_t>& threads) {
  const auto process = traps_.find(pid);
  if (process == traps_.end()) return;
  erase_if(process->second, [&](auto& entry) {
    auto& [tid, ring] = entry;
    if (threads.count(tid) > 0) return false;
    if (ring) ring->refresh();
    return !ring || !ring->next_time();
  });
}

void SignalTraps::remove_from_busy_threads(pid_t pid, const std::set<long>& threads) {
  const auto process = traps_.find(pid);
  if (process == traps_.end() || is_setting_) return;
  erase_if(process->second, [&](auto& entry) {
    auto& [tid, ring] = entry;
    if (threads.count(tid) == 0) return !ring;
    ring.reset();
    return false;
  });
}

void SignalTraps::forget(pid_t pid) {
  traps_.erase(pid);
}

void SignalTraps::clear_fd() const {
  std::array<epoll_event, 256> events{};
  epoll_wait(fired_.get(), events.data(), events.size(), 0);
}

}  // namespace stepmortem
