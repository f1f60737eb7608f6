#include "recorder/processes/namespaces.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/base/user_rights.h"
#include "recorder/loop/fd_messages.h"
#include "recorder/loop/priority.h"
#include "recorder/processes/mapped_file.h"
#include "recorder/processes/namespace_reader.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMostThreadsTried = 512;

// The recorder's and process 1's differ only in what systemd has made read-only.
bool is_of_the_node(const std::string& name) {
  static const auto own = read_link("/proc/self/ns/mnt");
  static const auto first = read_link("/proc/1/ns/mnt");
  return name == own || name == first;
}

struct CaughtNamespace {
  std::string name;
  UniqueFd message;
};

// It tries each thread of the process, since the last one to exit stays in the namespace while it
// frees the process's memory. Any may leave at any moment, so the only test is to open it.
std::optional<CaughtNamespace> catch_through(const JobProcess& process, std::size_t& tries_left) {
  FdChannel ends = tries_left > 0 ? open_fd_channel() : FdChannel();
  for (const pid_t thread : process.threads) {
    if (!ends.sender || tries_left == 0) break;
    --tries_left;
    if (auto name = read_mount_namespace(thread, ends.sender.get()))
      return CaughtNamespace{std::move(*name), std::move(ends.receiver)};
  }
  return std::nullopt;
}

std::optional<CaughtNamespace> catch_through_any(const JobProcess& process, ProcessTable& table) {
  std::size_t tries_left = kMostThreadsTried;
  if (auto own = catch_through(process, tries_left)) return own;
  const std::string& name = process.mount_namespace;
  if (is_of_the_node(name)) return std::nullopt;
  tries_left = kMostThreadsTried;
  // A process that ended before its namespace was read is most likely in its parent's.
  const JobProcess* parent = table.find(process.parent);
  if (name.empty()) return parent ? catch_through(*parent, tries_left) : std::nullopt;
  for (const auto& [pid, other] : table.all()) {
    if (pid == process.pid || other.step != process.step || other.mount_namespace != name) continue;
    auto caught = catch_through(other, tries_left);
    if (caught && caught->name == name) return caught;
  }
  return std::nullopt;
}

UniqueFd open_root_of_copy(int mounts) {
  // The container's /proc may not show us.
  const UniqueFd self(open("/proc/self", O_PATH | O_DIRECTORY | O_CLOEXEC));
  const UniqueFd own(openat(self.get(), "ns/mnt", O_RDONLY | O_CLOEXEC));
  if (!own || setns(mounts, CLONE_NEWNS) != 0) return {};
  take_private_mounts();
  static std::vector<UniqueFd> copies;
  copies.emplace_back(openat(self.get(), "ns/mnt", O_RDONLY | O_CLOEXEC));
  UniqueFd root(open("/", O_PATH | O_DIRECTORY | O_CLOEXEC));
  // We do not stay in there, where libdw would load its own helpers from the user's files.
  if (setns(own.get(), CLONE_NEWNS) != 0) _exit(1);
  return root;
}

}  // namespace

std::optional<pid_t> read_own_pid(pid_t pid) {
  const auto status = read_file_of_process(format("/proc/{}/status", pid), std::size_t{1} << 20);
  const auto pids = words(value_after(status, "NSpid:"));
  const auto own = pids.empty() ? std::nullopt : parse_integer<pid_t>(pids.back());
  return own > 0 ? own : std::nullopt;
}

void note_namespaces(JobProcess& process) {
  if (auto name = read_mount_namespace(process.pid)) process.mount_namespace = std::move(*name);
  if (!process.own_pid) process.own_pid = read_own_pid(process.pid);
}

SharedFd catch_mount_namespace(const JobProcess& process, ProcessTable& table) {
  auto caught = catch_through_any(process, table);
  if (!caught || is_of_the_node(caught->name)) return nullptr;
  return std::make_shared<UniqueFd>(std::move(caught->message));
}

UniqueFd open_root_of_caught_namespace(int message) {
  const auto caught = receive_fd(message);
  return caught ? open_root_of_copy(caught->content.get()) : UniqueFd();
}

UniqueFd LivingRoots::open_root_of(pid_t thread) {
  const UniqueFd mounts(open(mount_namespace_path(thread).c_str(), O_RDONLY | O_CLOEXEC));
  const auto name = read_link(format("/proc/self/fd/{}", mounts.get()));
  if (!name || is_of_the_node(*name)) return {};
  const auto [copy, is_new] = copies_.try_emplace(*name);
  if (is_new) copy->second = open_root_of_copy(mounts.get());
  // The process may have changed its root within the namespace.
  return find_without_links(copy->second.get(),
                            read_link(format("/proc/{}/root", thread)).value_or("/"));
}

}  // namespace stepmortem
