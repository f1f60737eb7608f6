#include "spank/recorder/stacks/process_visitor.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/socket.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cstring>

#include "common/base/text.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// Most processes are gone by then, and cost no visit.
constexpr Duration kSettleTime = 20ms;
constexpr int kMostPromptVisits = 2;
constexpr std::size_t kMostHoldsInARound = 200;  // They must all fit into the socket.

// On NFS, a held file that is deleted stays as .nfsXXXX, and makes the job's "rm -r" fail. A held
// FUSE file keeps a container's helper from ending.
bool is_harmless_to_hold(int fd) {
  constexpr unsigned long kXfs = 0x58465342;
  constexpr unsigned long kLocal[] = {EXT4_SUPER_MAGIC, kXfs, BTRFS_SUPER_MAGIC, TMPFS_MAGIC,
                                      OVERLAYFS_SUPER_MAGIC};
  struct statfs status {};
  return fstatfs(fd, &status) == 0 && std::count(std::begin(kLocal), std::end(kLocal),
                                                 static_cast<unsigned long>(status.f_type)) > 0;
}

// A number and, unless it is -1, a descriptor.
class Parcel {
 public:
  Parcel() {
    message_.msg_iov = &data_;
    message_.msg_iovlen = 1;
    message_.msg_control = control_;
    message_.msg_controllen = sizeof control_;
  }

  void send(int socket, std::size_t its_number, int fd) {
    number = its_number;
    cmsghdr* header = CMSG_FIRSTHDR(&message_);
    header->cmsg_len = CMSG_LEN(sizeof fd);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(header), &fd, sizeof fd);
    if (fd < 0) message_.msg_controllen = 0;
    sendmsg(socket, &message_, MSG_DONTWAIT);
  }

  std::optional<UniqueFd> receive(int socket) {
    if (recvmsg(socket, &message_, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) != sizeof number)
      return std::nullopt;
    int fd = -1;
    if (const cmsghdr* header = CMSG_FIRSTHDR(&message_))
      std::memcpy(&fd, CMSG_DATA(header), sizeof fd);
    return UniqueFd(fd);
  }

  std::size_t number = 0;

 private:
  iovec data_{&number, sizeof number};
  alignas(cmsghdr) char control_[CMSG_SPACE(sizeof(int))] = {};
  msghdr message_{};
};

// Not SLURM_PROCID, which under mpirun is that of its daemon.
std::optional<int> read_mpi_rank(pid_t pid) {
  const auto environment = read_file(format("/proc/{}/environ", pid), 4 << 20).value_or("");
  const auto entries = split(environment, '\0');
  for (const std::string_view name :
       {"OMPI_COMM_WORLD_RANK=", "MV2_COMM_WORLD_RANK=", "PMIX_RANK=", "PMI_RANK="}) {
    for (const auto entry : entries) {
      if (starts_with(entry, name)) return parse_integer<int>(entry.substr(name.size()));
    }
  }
  return std::nullopt;
}

}  // namespace

ProcessVisitor::ProcessVisitor(ProcessTable& table, Helpers& helpers)
    : table_(table),
      helpers_(helpers),
      home_namespaces_{read_link("/proc/self/ns/mnt"), read_link("/proc/1/ns/mnt")} {}

void ProcessVisitor::hold_mount_namespace(JobProcess& process) {
  const auto path = format("/proc/{}/ns/mnt", process.pid);
  const auto name = read_link(path);
  if (!name) return;
  SharedFd& held = process.mount_namespace;
  if (home_namespaces_.count(name) > 0) {
    held.reset();
  } else if (!held || name != read_link(format("/proc/self/fd/{}", held->get()))) {
    held = std::make_shared<UniqueFd>(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  }
}

void ProcessVisitor::plan_visit(JobProcess& process, Round& round) {
  const bool settled = wall_time() - process.changed_at >= kSettleTime;
  bool worth_it = settled;
  for (const auto& [start, mapping] : *process.mappings) {
    MappedFile& file = *mapping.file;
    const auto is_planned = [&](const Hold& hold) { return hold.file.get() == &file; };
    if (file.pin || file.unpinnable || (!settled && file.prompt_visits >= kMostPromptVisits) ||
        std::any_of(round.holds.begin(), round.holds.end(), is_planned)) {
      continue;
    }
    if (round.holds.size() == kMostHoldsInARound) return;
    if (!settled) ++file.prompt_visits;
    round.holds.push_back(
        {format("/proc/{}/map_files/{:x}-{:x}", process.pid, start, mapping.end), mapping.file});
    worth_it = true;
  }
  if (worth_it) round.processes.push_back(process.pid);
  process.wants_visit = !settled;
}

bool ProcessVisitor::visit_new_processes() {
  if (visiting_) return true;
  const auto round = std::make_shared<Round>();
  bool more = false;
  for (auto& [pid, process] : table_.all()) {
    if (process.wants_visit) plan_visit(process, *round);
    more = more || process.wants_visit;
  }
  int ends[2];
  if ((round->processes.empty() && round->holds.empty()) ||
      socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
    return more;
  }
  const auto ours = std::make_shared<UniqueFd>(ends[0]);
  const auto theirs = std::make_shared<UniqueFd>(ends[1]);
  // Both wait for a process whose memory map is locked, as by a page fault on a dead mount.
  const auto visit = [round, theirs](int output) {
    for (std::size_t index = 0; index < round->holds.size(); ++index) {
      const UniqueFd file(open(round->holds[index].link.c_str(), O_PATH));
      if (file)
        Parcel().send(theirs->get(), index, is_harmless_to_hold(file.get()) ? file.get() : -1);
    }
    for (const pid_t pid : round->processes) {
      if (const auto rank = read_mpi_rank(pid)) write_all(output, format("{} {}\n", pid, *rank));
    }
  };
  const auto take = [this, round, ours](const std::string& output,
                                        const Result<void>& /*outcome*/) {
    visiting_ = false;
    take_results(*round, ours->get(), output);
  };
  visiting_ = true;
  helpers_.submit({"visits", 2s, visit, take, [theirs] { return std::vector{theirs->get()}; }}, 4);
  return more;
}

void ProcessVisitor::take_results(const Round& round, int socket, std::string_view output) {
  for (;;) {
    Parcel parcel;
    auto pin = parcel.receive(socket);
    if (!pin || parcel.number >= round.holds.size()) break;
    MappedFile& file = *round.holds[parcel.number].file;
    file.unpinnable = !*pin;
    if (*pin) file.pin = std::make_shared<UniqueFd>(std::move(*pin));
  }
  for (const auto line : split(output, '\n')) {
    const auto fields = words(line);
    JobProcess* process =
        fields.size() == 2 ? table_.find(parse_integer<pid_t>(fields[0]).value_or(0)) : nullptr;
    if (process) process->mpi_rank = parse_integer<int>(fields[1]);
  }
}

}  // namespace stepmortem
