#include "cli/findings/statuses.h"

#include <sys/wait.h>

#include <csignal>

#include "common/base/exit_status.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

struct Meaning {
  int code;
  std::string_view text, next;
};

constexpr std::string_view kHandleIt =
    "Look for --signal in the job's options, and for scancel --signal. The program must catch the "
    "signal, or the script must trap it.";

constexpr Meaning kSignals[] = {
    {SIGHUP, "its terminal was closed", "Use sbatch, or run salloc under tmux."},
    {SIGPIPE, "the reader of its pipe had gone",
     "Look at the command after the pipe. Under set -o pipefail, even head ends a script so."},
    {SIGALRM, "a timer of its own ran out", "Look for a time-out in the program's settings."},
    {SIGUSR1, "a warning that it did not catch", kHandleIt},
    {SIGUSR2, "a warning that it did not catch", kHandleIt},
    {SIGXCPU, "it reached its limit on CPU time",
     "Check ulimit -t in the job. Slurm copies it from the shell that submitted the job."},
    {SIGXFSZ, "a file reached the limit on its size",
     "Check ulimit -f in the job. Slurm copies it from the shell that submitted the job."}};

constexpr Meaning kExitCodes[] = {
    {124, "which timeout gives when its time is up", "Raise the limit of the timeout command."},
    {126, "which a shell gives for a command that it cannot run",
     "Check that the file is a program, and has chmod +x."},
    {127, "which a shell gives for a command that it cannot find",
     "Check the command's name and PATH, and load its module."}};

}  // namespace

int exit_code_of(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

UsualMeaning usual_meaning_of(int wait_status) {
  const int code = exit_code_of(wait_status);
  if (const auto* known = first_of(kExitCodes, [&](auto& one) { return one.code == code; }))
    return {format(", {}", known->text), std::string(known->next)};
  const auto name = signal_name(code - 128);
  if (!starts_with(name, "SIG")) return {};
  UsualMeaning meaning{WIFEXITED(wait_status) ? ", which stands for " + name : ""};
  if (const auto* known = first_of(kSignals, [&](auto& one) { return one.code == code - 128; })) {
    meaning.remark += format(" ({})", known->text);
    meaning.next = known->next;
  }
  return meaning;
}

}  // namespace stepmortem
