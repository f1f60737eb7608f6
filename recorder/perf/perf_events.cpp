#include "recorder/perf/perf_events.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <queue>

#include "common/base/exit_status.h"
#include "common/base/hostlist.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

constexpr std::size_t kProcessRingSize = std::size_t{256} << 10;
constexpr std::size_t kStackRingSize = std::size_t{512} << 10;
// Python under 30 nested C calls takes 22 KiB. A ring pays for all of it, however little is used.
constexpr std::uint32_t kStackBytes = 32 << 10;
constexpr std::size_t kLargestProcessRecord = 4096 + 128;

std::string crash_filter(std::string_view handler) {
  std::vector<std::string> signals;
  for (int signal = 1; signal < NSIG; ++signal) {
    if (is_crash_signal(signal)) signals.push_back(format("sig == {}", signal));
  }
  return format("({}) && {}", join(signals, " || "), handler);
}

perf_event_attr common_attributes(std::uint32_t type, std::uint64_t config) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = type;
  attributes.config = config;
  attributes.sample_period = 1;
  attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
  attributes.sample_id_all = attributes.use_clockid = attributes.disabled = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  return attributes;
}

// Opens the event on one CPU or, if `cpu` is -1, in one thread.
Result<UniqueFd> open_event(perf_event_attr attributes, int cpu, const std::string& filter = "",
                            pid_t thread = -1) {
  UniqueFd event(static_cast<int>(
      syscall(SYS_perf_event_open, &attributes, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
  if (!event) return errno_error("open", "a perf event");
  if (!filter.empty() && ioctl(event.get(), PERF_EVENT_IOC_SET_FILTER, filter.c_str()) != 0)
    return errno_error("filter", "a tracepoint");
  return event;
}

perf_event_attr sample_attributes(std::uint32_t type, std::uint64_t config,
                                  std::uint32_t stack_bytes, bool wakes) {
  perf_event_attr attributes = common_attributes(type, config);
  attributes.sample_type |= PERF_SAMPLE_RAW;
  if (sampled::kMask != 0) attributes.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  attributes.sample_regs_user = sampled::kMask;
  attributes.sample_stack_user = stack_bytes;
  attributes.wakeup_events = wakes ? 1 : 0;
  return attributes;
}

std::string kill_filter() {
  return format("sig == {} || sig == {}", SIGKILL, SIGTERM);
}

// It never asks for build ids, and processes/mapped_file.h says why.
Result<UniqueFd> open_process_event(int cpu) {
  perf_event_attr attributes = common_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
  attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = attributes.task = 1;
  attributes.watermark = 1;
  attributes.wakeup_watermark = kProcessRingSize / 4;
  return open_event(attributes, cpu);
}

std::uint64_t monotonic_nanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<std::uint64_t>(now.tv_sec * 1000000000 + now.tv_nsec);
}

}  // namespace

Result<UniqueFd> open_kill_event(pid_t thread, const Tracepoints& tracepoints) {
  return open_event(
      sample_attributes(PERF_TYPE_TRACEPOINT, tracepoints.signal_deliver, kThreadStackBytes, true),
      -1, kill_filter(), thread);
}

Result<UniqueFd> open_clock_event(pid_t thread) {
  perf_event_attr attributes =
      sample_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, kThreadStackBytes, true);
  attributes.sample_period = 100000;  // The unit is nanoseconds on a CPU.
  return open_event(attributes, -1, "", thread);
}

Result<PerfRing> map_thread_ring(UniqueFd event) {
  return PerfRing::map(std::move(event),
                       static_cast<std::size_t>(std::max(32 << 10, getpagesize())));
}

std::optional<SignalSample> take_thread_sample(PerfRing& ring, const Tracepoints& tracepoints) {
  std::optional<SignalSample> sample;
  std::string spare;
  for (ring.refresh(); const auto time = ring.next_time(); ring.pop()) {
    const auto record = perf::parse_record(ring.front(spare), tracepoints);
    const auto* signal = std::get_if<perf::Signal>(&record);
    if (signal && signal->registers && !sample)
      sample = perf::sample_of(*signal,
                               wall_time() - Duration((monotonic_nanoseconds() - *time) / 1000));
  }
  return sample;
}

Result<PerfEvents> PerfEvents::open(const Tracepoints& tracepoints) {
  PerfEvents events(tracepoints);
  const auto online = read_attribute("/sys/devices/system/cpu/online").value_or("0");
  for (const long cpu : expand_numbers(online)) {
    const auto opened = events.open_on(static_cast<int>(cpu));
    // ENODEV means that the CPU has just gone offline. We get an event when it comes back.
    if (!opened && opened.error().code != ENODEV) return opened.error();
    if (events.rings_.size() % 2 != 0) return opened.error();
  }
  return events;
}

Result<void> PerfEvents::open_on(int cpu) {
  const std::uint16_t deliver = tracepoints_.signal_deliver;
  const auto fatal = crash_filter("sa_handler == 0");
  const auto handled = crash_filter(format("sa_handler > 1 && sa_flags & {}", SA_ONSTACK));
  const auto tracepoint = [cpu](std::uint16_t id, const std::string& filter,
                                std::uint32_t stack_bytes, bool wakes) {
    return open_event(sample_attributes(PERF_TYPE_TRACEPOINT, id, stack_bytes, wakes), cpu, filter);
  };
  const std::uint16_t generate = tracepoints_.signal_generate, exec = tracepoints_.process_exec;
  auto done = add_ring(open_process_event(cpu), kProcessRingSize);
  // Each crash gets a second, small record, so that it is counted even if its stack finds no room.
  if (done) done = add_to_last_ring(tracepoint(deliver, fatal, 0, false), kAlways);
  if (done) done = add_to_last_ring(tracepoint(generate, kill_filter(), 0, false), kAlways);
  if (done) done = add_ring(tracepoint(deliver, fatal, kStackBytes, true), kStackRingSize);
  if (done)
    done = add_to_last_ring(tracepoint(deliver, handled, kStackBytes / 2, false), kHandledSignals);
  if (done) done = add_to_last_ring(tracepoint(exec, "", 0, true), kExecWakeUps);
  return done;
}

Result<void> PerfEvents::add_ring(Result<UniqueFd> event, std::size_t size) {
  if (!event) return event.error();
  auto ring = PerfRing::map(std::move(*event), size);
  if (!ring) return ring.error();
  members_[kAlways].push_back(ring->fd());
  rings_.push_back(std::move(*ring));
  return {};
}

Result<void> PerfEvents::add_to_last_ring(Result<UniqueFd> event, Group group) {
  if (!event) return event.error();
  if (ioctl(event->get(), PERF_EVENT_IOC_SET_OUTPUT, rings_.back().fd()) != 0) {
    return errno_error("share", "a perf ring");
  }
  members_[group].push_back(event->get());
  others_.push_back(std::move(*event));
  return {};
}

void PerfEvents::set_enabled(Group group, bool enabled) {
  if (std::exchange(enabled_[group], enabled) == enabled) return;
  for (const int event : members_[group]) {
    ioctl(event, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
  }
}

void PerfEvents::add_waits(Waiting& waiting) const {
  for (const auto& ring : rings_) waiting.on(ring.fd());
}

bool PerfEvents::drain(const std::function<void(const perf::Record&, Duration time)>& take) {
  // The clock is read before the rings, so that whatever caused a record up to this time is in them
  // too.
  const std::uint64_t now = monotonic_nanoseconds();
  const Duration wall_now = wall_time();
  using Next = std::pair<std::uint64_t, std::size_t>;
  std::priority_queue<Next, std::vector<Next>, std::greater<>> earliest;
  const auto queue_next = [&](std::size_t ring) {
    const auto time = rings_[ring].next_time();
    if (time && *time <= now) earliest.emplace(*time, ring);
  };
  bool whole = true;
  for (std::size_t ring = 0; ring < rings_.size(); ++ring) {
    // The kernel reports a loss only with the next record that fits.
    if (rings_[ring].refresh() < kLargestProcessRecord && ring % 2 == 0) whole = false;
    queue_next(ring);
  }
  while (!earliest.empty()) {
    const auto [time, ring] = earliest.top();
    earliest.pop();
    const auto record = perf::parse_record(rings_[ring].front(spare_), tracepoints_);
    if (std::holds_alternative<perf::Lost>(record) && ring % 2 == 0) whole = false;
    take(record, wall_now - Duration((now - time) / 1000));
    rings_[ring].pop();
    queue_next(ring);
  }
  return whole;
}

}  // namespace stepmortem
