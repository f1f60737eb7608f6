#include "recorder/hangs/threads.h"

#include "common/base/checksum.h"
#include "recorder/loop/priority.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMostThreadsListed = 1024;

// These match a frame's module, or the start of its function where the file system is built in.
constexpr Replacement kFileSystemCode[] = {
    {"[nfs", "NFS"},     {"nfs_", "NFS"},        {"nfs3_", "NFS"},
    {"nfs4_", "NFS"},    {"[lustre]", "Lustre"}, {"[ptlrpc]", "Lustre"},
    {"[osc]", "Lustre"}, {"[mdc]", "Lustre"},    {"[mmfs", "GPFS"}};
// A thread that waits for a file's lock waits for another process, and the server is well. Whatever
// the file system, it has come by flock() or fcntl(). Other locks, such as that in
// nfs_lock_and_join_requests, wait for the server.
constexpr std::string_view kLockCode[] = {"flock", "setlk", "nlmclnt", "gpfs_f_lock"};
constexpr std::string_view kLockFunctions[] = {"nfs_lock", "nfs4_proc_lock"};

std::uint32_t read_io(pid_t thread) {
  const auto io = read_attribute(format("/proc/{0}/task/{0}/io", thread));
  return io ? checksum(format("{} {}", value_after(*io, "rchar:"), value_after(*io, "wchar:"))) : 0;
}

void add_details(SeenThread& thread) {
  thread.io = read_io(thread.tid);
  thread.wake_ups = count_wake_ups(thread.tid);
  if (thread.state == 'R') return;
  WaitingProcess wait = read_kernel_wait({thread.tid});
  thread.is_stopped =
      thread.state == 'T' || thread.state == 't' ||
      any_of(wait.kernel_stack, [](const std::string& frame) {
        return contains(frame, "refrigerator") || contains(frame, "do_freezer_trap");
      });
  const auto file_system = file_system_in(wait.kernel_stack);
  // Lustre waits in state I, which is like D but does not add to the load average.
  if (thread.is_stopped || (thread.state != 'D' && thread.state != 'I' && file_system.empty()))
    return;
  thread.kernel = {wait.waits_in, std::move(wait.kernel_stack), std::string(file_system)};
}

}  // namespace

std::uint64_t count_wake_ups(pid_t thread) {
  const auto status = read_file_of_process(format("/proc/{0}/task/{0}/status", thread), 1 << 16);
  return parse_integer<std::uint64_t>(value_after(status, "voluntary_ctxt_switches:")).value_or(0);
}

bool is_too_often_for_a_trap(std::uint64_t wake_ups, Duration span) {
  constexpr std::chrono::microseconds kShortestCycle{100};
  return static_cast<std::int64_t>(wake_ups) >
         std::max<Duration>(span, std::chrono::milliseconds(100)) / kShortestCycle;
}

std::vector<SeenThread> observe_threads(const SampledProcess& process, std::size_t most) {
  std::vector<SeenThread> threads;
  for (const auto& [tid, sample] : process.trapped)
    threads.emplace_back(SeenThread{&process, tid}).trapped = &sample;
  // It goes by the recorder's own list, since the pid of a dead process may have been reused.
  for (const pid_t tid : process.known.threads) {
    if (process.has_exited || threads.size() == kMostThreadsListed) break;
    if (process.trapped.count(tid) > 0) continue;
    const auto status = parse_process_status(
        read_file_of_process(format("/proc/{}/task/{}/stat", process.known.pid, tid), 1 << 12));
    if (status && status->state != 'Z' && status->state != 'X')
      threads.push_back({&process, tid, status->state});
  }
  sort_by(threads, [](const SeenThread& one) {
    return std::tuple(!one.is_first(), one.state != 'D' && one.state != 'I', one.state == 'S');
  });
  threads.resize(std::min(threads.size(), most));
  for (auto& thread : threads) {
    if (!thread.trapped) add_details(thread);
  }
  return threads;
}

std::string_view file_system_in(const std::vector<std::string>& kernel_stack) {
  std::string_view found;
  for (const auto& frame : kernel_stack) {
    if (any_of(kLockCode, [&](auto code) { return contains(frame, code); })) return "";
    for (const auto word : words(frame)) {
      if (has(kLockFunctions, word.substr(0, word.find_first_of("+.")))) return "";
      for (const auto& [start, file_system] : kFileSystemCode) {
        if (found.empty() && starts_with(word, start)) found = file_system;
      }
    }
  }
  return found;
}

}  // namespace stepmortem
