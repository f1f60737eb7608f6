#include "common/fabric/probe_pool.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <list>

#include "common/base/process.h"
#include "common/base/trusted_directory.h"
#include "common/config/folders.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// The probes behind a slow one wait this long before another child takes them.
constexpr Duration kWaitBeforeNextChild = 100ms;

// The children take probes by counting up one index in shared memory.
using SharedIndex = std::atomic<std::size_t>;
void unmap_index(SharedIndex* ticket) {
  munmap(ticket, sizeof *ticket);
}

// Returns false if another probe has held the lock for `timeout`. The file holds its start time.
bool take_lock(int lock, Duration timeout) {
  const auto deadline = Deadline::after(timeout);
  // The time is not read in the first round, because the holder may not have written it yet.
  for (bool first = true; flock(lock, LOCK_EX | LOCK_NB) != 0; first = false) {
    if (errno != EWOULDBLOCK) return true;
    Duration since{};
    const bool known = !first && pread(lock, &since, sizeof since, 0) == sizeof since;
    if ((known && since > Duration() && uptime() - since >= timeout) || deadline.passed()) {
      return false;
    }
    sleep_for(10ms);
  }
  return true;
}

void stamp_lock(int lock, Duration time) {
  // If this write fails, the next probe only waits longer before it reports the hang.
  [[maybe_unused]] const auto written = pwrite(lock, &time, sizeof time, 0);
}

class ProbePool {
 public:
  ProbePool(const std::vector<Probe>& probes, const std::string& lock_directory, Duration timeout,
            SharedIndex& next)
      : probes_(probes),
        lock_directory_(lock_directory),
        timeout_(timeout),
        next_(next),
        answers_(probes.size()) {}

  std::vector<ProbeAnswer> run() {
    // Each child takes at least one probe, unless it dies first.
    for (std::size_t started = 0;;) {
      const bool wanted = next_ < probes_.size() && started <= probes_.size();
      if (!wanted && workers_.empty()) break;
      if (wanted &&
          uptime() - last_report_at_ >= (workers_.empty() ? Duration() : kWaitBeforeNextChild)) {
        ++started;
        add_worker();
      }
      wait_for_reports();
      workers_.remove_if([&](Worker& worker) { return !follow(worker); });
    }
    return std::move(answers_);
  }

 private:
  struct Worker {
    explicit Worker(const ChildTask& task) : child(task) {}
    Child child;
    std::optional<std::size_t> busy_with;
  };

  // A child answers twice for each probe: first with its index, and then with what it read.
  void work(int output) {
    for (std::size_t index = next_++; index < probes_.size(); index = next_++) {
      write_all(output, encode_answer(Result(index)));
      const auto path = format("{}/{}.lock", lock_directory_, probes_[index].name);
      constexpr int kFlags = O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC;
      const UniqueFd lock(lock_directory_.empty() ? -1 : open(path.c_str(), kFlags, 0600));
      if (lock && !take_lock(lock.get(), timeout_)) {
        write_all(output, answer_if_stuck_);
        continue;
      }
      stamp_lock(lock.get(), uptime());
      const std::string text = probes_[index].read();
      stamp_lock(lock.get(), Duration());
      write_all(output, text);
    }
  }

  void add_worker() {
    last_report_at_ = uptime();
    workers_.emplace_back(ChildTask{"a probe", timeout_, [this](int output) { work(output); }});
    if (workers_.back().child.output_fd() < 0) workers_.pop_back();
  }

  void wait_for_reports() {
    if (workers_.empty()) return;
    std::vector<pollfd> outputs;
    for (const auto& worker : workers_) outputs.push_back({worker.child.output_fd(), POLLIN, 0});
    poll(outputs.data(), outputs.size(), Deadline::after(kWaitBeforeNextChild).poll_timeout());
  }

  void take_report(std::string_view line, Worker& worker) {
    last_report_at_ = uptime();
    worker.child.renew_time_limit();
    if (const auto index = std::exchange(worker.busy_with, std::nullopt)) {
      const bool is_hung = line == trim(answer_if_stuck_);
      answers_[*index] = {is_hung ? Reading::kHung : Reading::kDone, std::string(line)};
    } else if (const auto started = decode_answer<std::size_t>(line);
               started && *started < answers_.size()) {
      worker.busy_with = *started;
    }
  }

  // Returns false when the worker has ended, or has been given up.
  bool follow(Worker& worker) {
    const bool running = worker.child.read_output();
    take_lines(worker.child.output(), [&](std::string_view line) { take_report(line, worker); });
    if (!running || !worker.child.is_overdue()) return running;
    if (worker.busy_with) answers_[*worker.busy_with].reading = Reading::kHung;
    return false;
  }

  const std::vector<Probe>& probes_;
  const std::string& lock_directory_;
  const Duration timeout_;
  const std::string answer_if_stuck_ = encode_answer<void>(Error{"an earlier probe is stuck"});
  SharedIndex& next_;
  std::vector<ProbeAnswer> answers_;
  std::list<Worker> workers_;
  Duration last_report_at_{};
};

}  // namespace

std::string make_lock_directory(const Config& config) {
  const auto folder = find_writable_state_folder(config);
  if (!folder) return "";
  const auto path = format("{}/{}", *folder, fabric_state_name(config, "probes"));
  return make_private_directory(path) ? path : "";
}

std::vector<ProbeAnswer> run_probes(const std::vector<Probe>& probes,
                                    const std::string& lock_directory, Duration timeout) {
  const Owned<SharedIndex, unmap_index> next(make_shared_with_children<SharedIndex>());
  if (!next) return std::vector<ProbeAnswer>(probes.size());
  *next = 0;
  return ProbePool(probes, lock_directory, timeout, *next).run();
}

}  // namespace stepmortem
