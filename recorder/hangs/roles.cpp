#include "recorder/hangs/roles.h"

#include "common/events/event.h"

namespace stepmortem {
namespace {

// These match the start of the name, of which the kernel keeps 15 bytes.
constexpr std::string_view kLaunchers[] = {"mpirun",     "mpiexec",       "orterun",
                                           "prterun",    "torchrun",      "pt_elastic",
                                           "squashfuse", "fuse-overlayfs"};
// These are the program itself while they have no child, as when a shell's "cd" hangs.
constexpr std::string_view kWrappers[] = {
    "sh",        "bash",         "dash",         "zsh",     "ksh",   "csh",
    "tcsh",      "slurm_script", "time",         "timeout", "xargs", "strace",
    "apptainer", "singularity",  "starter-suid", "starter"};

bool launches(const JobProcess& process, const std::vector<const JobProcess*>& children) {
  const std::string& name = process.name;
  if (name == "srun" || name == "tee" || is_mpi_daemon(name) ||
      any_of(kLaunchers, [&](auto start) { return starts_with(name, start); })) {
    return true;
  }
  // A script's process has the script's name, but maps the shell's executable.
  const bool is_wrapper = has(kWrappers, name) || any_of(*process.mappings, [](const auto& entry) {
                            return has(kWrappers, base_name(entry.second.file->path));
                          });
  return any_of(children, [&](const JobProcess* child) {
    return is_wrapper || (child->mpi_rank && child->mpi_rank != process.mpi_rank);
  });
}

}  // namespace

void assign_roles(std::vector<SampledProcess>& processes) {
  std::map<pid_t, std::vector<const JobProcess*>> children;
  std::map<pid_t, const SampledProcess*> by_pid;
  for (const auto& process : processes) {
    children[process.known.parent].push_back(&process.known);
    by_pid[process.known.pid] = &process;
  }
  for (auto& process : processes) {
    if (launches(process.known, children[process.known.pid])) process.role = ProcessRole::kLauncher;
  }
  const auto descends_from_its_rank = [&](const SampledProcess& process) {
    auto ancestor = by_pid.find(process.known.parent);
    for (std::size_t hops = 0; ancestor != by_pid.end() && hops < by_pid.size(); ++hops) {
      const SampledProcess& one = *ancestor->second;
      if (one.role != ProcessRole::kLauncher && one.rank == process.rank) return true;
      ancestor = by_pid.find(one.known.parent);
    }
    return false;
  };
  for (auto& process : processes) {
    if (process.role == ProcessRole::kMain && process.rank && descends_from_its_rank(process))
      process.role = ProcessRole::kChild;
  }
}

}  // namespace stepmortem
