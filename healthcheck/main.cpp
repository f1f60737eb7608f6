// stepmortem-health checks this node, and drains or undrains it in Slurm. A run observes the node,
// checks what it saw, and only then acts.
#include <unistd.h>

#include <csignal>

#include "common/base/child.h"
#include "common/base/console.h"
#include "common/config/command_line.h"
#include "healthcheck/modes/modes.h"
#include "healthcheck/observe/logs.h"

namespace stepmortem {
namespace {

int run_mode(int argc, char** argv) {
  bool check_only = false;
  bool prolog = false;
  bool json = false;
  bool scheduled = false;
  bool print_config = false;
  std::vector<std::string> forget;
  CommandLine command_line("stepmortem-health",
                           "Checks this node's fabric, then drains or undrains it in Slurm.");
  command_line.options()
      .flag("--check-only", check_only, "Only report; exit 0 ok, 1 warn, 2 fail, 3 unknown")
      .flag("--json", json, "With --check-only, print one JSON object")
      .flag("--scheduled", scheduled, "With --check-only, remember this run as Slurm's own would")
      .flag(
          "--prolog", prolog,
          "In Slurm's Prolog: if this node is broken, drain it and requeue the job; always exit 0")
      .flag("--print-config", print_config, "Print Port= lines for this node's active ports")
      .texts("--forget", forget,
             "Drop what was learned about a port (mlx5_0:1), a device, a lost card's PCI address, "
             "or all; the bad cables between switches (cables); or a gpu.fault that was fixed "
             "without a reboot")
      .exclusive({"--check-only", "--prolog", "--print-config", "--forget"});
  if (const auto status = command_line.parse(argc, argv, kExitUnknown)) return *status;
  if (json && !check_only) return give_up({"--json needs --check-only"}, kExitUnknown);
  if (scheduled && !check_only) return give_up({"--scheduled needs --check-only"}, kExitUnknown);
  const auto config = load_config(command_line.config_source());
  if (!config) return give_up(config.error(), kExitUnknown);
  if (const auto known = check_site_kinds(*config); !known)
    return give_up(known.error(), kExitUnknown);
  if (check_only) return run_check_only(*config, json, scheduled);
  if (prolog) return run_gate(*config);
  if (print_config) return run_print_config(*config);
  if (forget.empty()) return run_as_health_program(*config);
  int status = 0;
  for (const auto& port : forget) status |= run_forget(*config, port);
  return status;
}

// Slurm answers a failed Prolog by draining the node and holding the job. So all of the gate runs
// in a child, where no mistake in the configuration, crash or hang of ours can fail it.
int run_mode_without_failing(int argc, char** argv) {
  Child gate({"the gate", kGateTimeout, [&](int output) {
                dup2(output, STDOUT_FILENO);
                dup2(output, STDERR_FILENO);
                finish_output(run_mode(argc, argv), 0);
              }});
  const auto done = gate.wait();
  write_all(STDOUT_FILENO, gate.output());
  if (!done) complain(done.error().message + "; the job may run");
  return 0;
}

}  // namespace
}  // namespace stepmortem

int main(int argc, char** argv) {
  // slurmd may have restarted and closed our output, and the run must still save its state.
  std::signal(SIGPIPE, SIG_IGN);
  // If SIGCHLD were inherited as ignored, we could not get the exit status of any child.
  std::signal(SIGCHLD, SIG_DFL);
  if (std::find(argv, argv + argc, std::string_view("--prolog")) != argv + argc)
    return stepmortem::run_mode_without_failing(argc, argv);
  return stepmortem::finish_output(stepmortem::run_mode(argc, argv), stepmortem::kExitUnknown);
}
