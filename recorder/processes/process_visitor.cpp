#include "recorder/processes/process_visitor.h"

#include "recorder/loop/fd_messages.h"
#include "recorder/loop/priority.h"
#include "recorder/step/watched_step.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// Most processes are gone by then, and cost no visit.
constexpr Duration kSettleTime = 20ms;
constexpr std::size_t kMostRanks = 4096;
constexpr std::size_t kMostFilesInARound = 200;  // The copies' descriptors must fit in a socket.

// SLURM_PROCID is of no use, since under mpirun it is that of the daemon.
std::optional<int> read_mpi_rank(pid_t pid) {
  const auto environment = read_file_of_process(format("/proc/{}/environ", pid), 4 << 20);
  const auto entries = split(environment, '\0');
  const auto value_of = [&](std::string_view name) {
    const auto* entry =
        first_of(entries, [&](std::string_view one) { return starts_with(one, name); });
    return entry ? parse_integer<int>(entry->substr(name.size())) : std::nullopt;
  };
  // torchrun's ranks inherit the MPI rank of torchrun itself.
  if (value_of("LOCAL_RANK=") && value_of("RANK=")) return value_of("RANK=");
  for (const char* name :
       {"OMPI_COMM_WORLD_RANK=", "MV2_COMM_WORLD_RANK=", "PMIX_RANK=", "PMI_RANK="}) {
    if (const auto rank = value_of(name)) return rank;
  }
  return std::nullopt;
}

}  // namespace

void ProcessVisitor::plan_visit(JobProcess& process, Round& round) {
  if (round.planned_at - process.loaded_at < kSettleTime) return;
  const RecordedStep& facts = process.step->facts();
  if (facts.mode == event::kModeOff || !facts.uid) {
    process.wants_visit = false;
    return;
  }
  // Reading the environment takes the lock of the process's memory map, so once is enough.
  if (!std::exchange(process.rank_was_sought, true)) round.processes.push_back(process.pid);
  // MPI_Init loads library after library, and the rank may crash right after the last.
  if (round.planned_at - process.changed_at < kSettleTime) return;
  budget_.open(process.step);
  for (const auto& [start, mapping] : *process.mappings) {
    if (round.files.size() == kMostFilesInARound) return;
    if (!std::exchange(mapping.file->copy_was_sought, true))
      round.files.push_back({mapping.file, process.step, *facts.uid});
  }
  process.wants_visit = false;
}

void ProcessVisitor::visit(const Round& round, CopyBudget budget, int sender,
                           const Reply<FoundRank>& reply) {
  const FileCopier copier;
  for (std::size_t index = 0; index < round.files.size(); ++index) {
    const auto& [file, step, owner] = round.files[index];
    const UniqueFd copy = copier.copy(*file, owner, round.planned_at, budget.room_for(step));
    if (copy && budget.spend(step, copy.get())) send_fd(sender, index, copy.get());
  }
  // This waits for a process whose memory map is locked, as by a page fault on a dead mount.
  for (const pid_t pid : round.processes) {
    if (const auto rank = read_mpi_rank(pid)) reply(FoundRank{pid, *rank});
  }
}

bool ProcessVisitor::visit_new_processes() {
  if (visiting_) return true;
  const auto round = std::make_shared<Round>();
  bool more = false;
  for (auto& [pid, process] : table_.all()) {
    if (process.wants_visit) plan_visit(process, *round);
    more = more || process.wants_visit;
  }
  if (round->processes.empty() && round->files.empty()) return more;
  const auto ends = std::make_shared<FdChannel>(open_fd_channel());
  const auto work = [this, round, ends](const Reply<FoundRank>& reply) {
    visit(*round, budget_, ends->sender.get(), reply);
  };
  const auto take = [this, round, ends](const std::string& output,
                                        const Result<void>& /*outcome*/) {
    visiting_ = false;
    take_results(*round, ends->receiver.get(), output);
  };
  visiting_ = true;
  helpers_.submit({"visits", 2s, as_root<FoundRank>(work), take,
                   [ends] { return std::vector{ends->sender.get()}; }},
                  4);
  return more;
}

void ProcessVisitor::take_results(const Round& round, int receiver, std::string output) {
  while (auto message = receive_fd(receiver)) {
    const WantedFile& wanted = round.files.at(message->number);
    if (budget_.spend(wanted.step, message->content.get()))
      wanted.file->copy = std::move(message->content);
  }
  for (const auto& found : take_answers<FoundRank>(output)) {
    JobProcess* process = found ? table_.find(found->pid) : nullptr;
    if (!process) continue;
    process->mpi_rank = found->rank;
    auto& ranks = process->step->ranks;
    if (process->mpi_rank >= 0 && process->pid != process->task && ranks.size() < kMostRanks)
      ranks.insert(*process->mpi_rank);
  }
}

}  // namespace stepmortem
