#include "common/base/console.h"
#include "common/config/command_line.h"
#include "recorder/daemon/recorder.h"

int main(int argc, char** argv) {
  using namespace stepmortem;
  CommandLine command_line("stepmortem-recorder",
                           "Adds stacks, logs and the fabric's state to the records of this node's "
                           "steps, and archives them. Runs until SIGTERM.");
  if (const auto status = command_line.parse(argc, argv, 2)) return *status;
  const auto config = load_config(command_line.config_source());
  if (!config) return give_up(config.error(), 2);
  const auto done = run_recorder(*config);
  return done ? 0 : give_up(done.error(), 1);
}
