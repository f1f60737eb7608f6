#include "cli/commands/fleet/fleet.h"

#include "cli/commands/commands.h"
#include "cli/remote/ask_nodes.h"
#include "common/base/console.h"

namespace stepmortem {

int run_fleet(const Config& config, const Request& request) {
  if (request.here) {
    print_events_as_answer(config, read_own_report(config));
    return 0;
  }
  const auto timeout = time_for_nodes(request);
  if (!timeout) return give_up(timeout.error(), kExitUsage);
  const Fleet fleet = survey_fleet(config, request.collect, *timeout);
  if (fleet.nodes.empty()) {
    for (const auto& note : fleet.notes) complain(note);
    return give_up({"no node is known"}, kExitFailure);
  }
  if (request.json) {
    print_fleet_as_json(fleet);
  } else {
    print(fleet_to_text(fleet, request.full, terminal_takes_colour()));
  }
  return 0;
}

}  // namespace stepmortem
