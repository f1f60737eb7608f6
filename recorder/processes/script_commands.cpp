#include "recorder/processes/script_commands.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/text.h"
#include "recorder/step/watched_step.h"

namespace stepmortem {
namespace {

// Neither file of /proc asks the file system anything, so the loop may read them. Returns false if
// the process has gone.
bool note_open_file(pid_t pid, int fd, OpenFile& file) {
  auto path = read_link(format("/proc/{}/fd/{}", pid, fd));
  if (!path) return false;
  if (!starts_with(*path, "/") || starts_with(*path, "/dev/")) path->clear();
  if (*path == file.path) return true;
  const auto about = read_attribute(format("/proc/{}/fdinfo/{}", pid, fd)).value_or("");
  const int flags = parse_integer<int>(trim(value_after(about, "flags:")), 8).value_or(O_APPEND);
  file = {std::move(*path), (flags & O_APPEND) != 0};
  return true;
}

void note_open_files(JobProcess& process) {
  process.files.were_seen = note_open_file(process.pid, STDERR_FILENO, process.files.error) &&
                            note_open_file(process.pid, STDOUT_FILENO, process.files.out);
}

void note_folder(JobProcess& shell) {
  shell.files.folder = read_link(format("/proc/{}/cwd", shell.pid)).value_or(shell.files.folder);
}

}  // namespace

void note_output_files(JobProcess& process, ProcessTable& table) {
  if (!process.step->config().job_output ||
      (process.pid != process.task && !table.is_command(process)))
    return;
  note_open_files(process);
  if (process.is_shell) note_folder(process);
  // The script itself may have changed its output, as by `exec > run.log`.
  JobProcess* shell = table.find(process.parent);
  if (shell && shell->is_shell && shell->files.error.path != process.files.error.path)
    note_open_files(*shell);
}

void add_to_commands(JobProcess& process, ProcessTable& table, std::optional<Duration> ended) {
  const bool is_task = process.pid == process.task;
  if (is_task ? process.runs_slurms_code : !table.is_command(process)) return;
  JobProcess* shell = process.files.were_seen || is_task ? nullptr : table.find(process.parent);
  if (shell && process.step->config().job_output) {
    note_folder(*shell);
    process.files.folder = shell->files.folder;
  }
  process.step->commands.add(
      {process.pid, process.is_subshell ? "" : process.name, process.is_shell, is_task,
       process.started_at, ended.value_or(wall_time()),
       ended ? std::optional(process.wait_status) : std::nullopt, process.files});
}

}  // namespace stepmortem
