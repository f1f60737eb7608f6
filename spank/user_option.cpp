#include "spank/user_option.h"

#include "common/events/plugin_events.h"

namespace stepmortem {
namespace {

constexpr const char* kInheritedVariable = "SLURM_STEPMORTEM";

std::string_view chosen;

bool choose(std::string_view word) {
  for (const auto mode : {event::kModeOn, event::kModeQuiet, event::kModeOff}) {
    if (word == mode) chosen = mode;
  }
  return !word.empty() && word == chosen;
}

// A wrong value is only reported, because a typing error must not cost anybody a job.
int take_option(int /*value*/, const char* argument, int remote) {
  if (!choose(argument ? argument : "") && !remote) {
    slurm_error("--stepmortem takes on, quiet or off; going on without it");
  }
  return ESPANK_SUCCESS;
}

}  // namespace

void register_user_option(spank_t spank) noexcept {
  static char name[] = "stepmortem";
  static char values[] = "on|quiet|off";
  static char usage[] = "For a crashed process: quiet prints no stack, and off takes none.";
  static spank_option option = {name, values, usage, 1, 0, take_option};
  spank_option_register(spank, &option);
}

std::string_view resolve_user_option(spank_t spank) {
  char inherited[8];
  if (!chosen.empty()) {
    spank_setenv(spank, kInheritedVariable, chosen.data(), 1);
  } else if (spank_getenv(spank, kInheritedVariable, inherited, sizeof inherited) ==
             ESPANK_SUCCESS) {
    choose(inherited);
  }
  return chosen.empty() ? event::kModeOn : chosen;
}

}  // namespace stepmortem
