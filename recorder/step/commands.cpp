#include "recorder/step/commands.h"

#include <sys/wait.h>

#include <csignal>

#include "common/base/text.h"

namespace stepmortem {
namespace {

// A large process needs seconds to free its memory, and only then is its status reported.
constexpr std::size_t kAwaitingStatus = 64;
constexpr std::size_t kMostFailures = 8;

// A script tidies up and reports with these whether or not its work succeeded. Any other program
// that succeeds is taken for work, so a gap in this list can hide a failure, but not invent one.
constexpr std::string_view kUtilities =
    "[ basename bc chgrp chmod chown cmp column cut date df diff dirname du echo egrep env expr "
    "false fgrep find free getent grep head hostname ibstat ibv_devinfo id kill ldd less lfs "
    "logger ls lscpu lsof mail mailx md5sum nc nl nproc nvidia-smi paste pgrep ping pkill "
    "printenv printf ps pwd readlink realpath rm rmdir rocm-smi sacct sacctmgr sbatch scancel "
    "scontrol sed seff seq sha1sum sha256sum sinfo sleep squeue sstat stat stty tac tail test "
    "tput tr true uname uniq uptime wc which whoami";
// These are utilities too, but they save results, and so may be the first to meet a full disk.
constexpr std::string_view kSavers =
    "cat cp curl dd ln mkdir mktemp mv rsync scp sync tar tee touch zip";

bool could_not_run(const Command& command) {
  const int status = command.wait_status.value_or(0);
  return WIFEXITED(status) && (WEXITSTATUS(status) == 126 || WEXITSTATUS(status) == 127);
}

bool is_saver(const Command& command) {
  static const auto savers = words(kSavers);
  return has(savers, command.program);
}

// A shell only passes on what its own commands did, and SIGPIPE only shows that a reader such as
// head had seen enough. A task counts if it succeeds, because a script may end in `exec solver`.
bool is_utility(const Command& command) {
  static const auto utilities = words(kUtilities);
  return command.wait_status == SIGPIPE || (command.is_task && command.wait_status != 0) ||
         (command.is_shell && !could_not_run(command)) || has(utilities, command.program) ||
         is_saver(command);
}

bool was_stopped(const Command& command) {
  if (!command.wait_status) return true;
  const int status = *command.wait_status;
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;
  return has(std::array{SIGTERM, SIGKILL, SIGINT, SIGHUP, SIGPIPE}, signal);
}

}  // namespace

void Commands::Outcome::add(const Command& command) {
  if (command.wait_status == 0) {
    if (is_utility(command)) return;
    success_started = std::max(success_started, std::optional(command.started));
    success_ended = std::max(success_ended, std::optional(command.ended));
    return;
  }
  if (failed.size() == kMostFailures) {
    const auto utility = std::find_if(failed.begin(), failed.end(), is_utility);
    failed.erase(utility == failed.end() ? failed.begin() : utility);
  }
  failed.push_back(command);
}

// A monitor that runs beside the work is stopped when the work is done.
bool Commands::Outcome::is_unrecovered(const Command& failure) const {
  return was_stopped(failure) ? success_ended < failure.started : success_started < failure.ended;
}

bool Commands::set_wait_status(pid_t pid, int status) {
  const auto found = std::find_if(latest_.rbegin(), latest_.rend(),
                                  [&](const Command& one) { return one.pid == pid; });
  if (found != latest_.rend()) found->wait_status = status;
  return found != latest_.rend();
}

void Commands::trim() {
  for (; latest_.size() > kAwaitingStatus; latest_.pop_front()) earlier_.add(latest_.front());
}

Commands::Outcome Commands::outcome() const {
  Outcome all = earlier_;
  for (const auto& command : latest_) all.add(command);
  return all;
}

event::StepCommands Commands::describe() const {
  const Outcome all = outcome();
  event::StepCommands described{{}, all.success_started, all.success_ended};
  for (const auto& command : all.failed) {
    if (command.is_task) continue;
    described.failed.push_back({command.program, command.wait_status, command.started,
                                command.ended, is_utility(command), all.is_unrecovered(command),
                                is_saver(command)});
  }
  return described;
}

std::optional<Command> Commands::find_failure() const {
  Outcome all = outcome();
  // Of the programs that nothing recovered from, the first is the cause. A script may also save its
  // results and then exit with the status of a program, so failing those, the last failure counts.
  const auto weight = [&](const Command& one) {
    const bool ends_work = !is_utility(one) && all.is_unrecovered(one);
    return std::tuple(ends_work, !is_utility(one), !one.is_task && all.is_unrecovered(one),
                      ends_work ? -one.ended : one.ended);
  };
  sort_by(all.failed, weight);
  return all.failed.empty() ? std::nullopt : std::optional(all.failed.back());
}

}  // namespace stepmortem
