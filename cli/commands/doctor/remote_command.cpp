#include <unistd.h>

#include "cli/commands/doctor/diagnosis.h"
#include "cli/remote/ask_nodes.h"
#include "cli/slurm/node_table.h"

namespace stepmortem {

void diagnose_remote_command(const Config& config, Diagnoses& found) {
  constexpr std::chrono::seconds kTimeToAnswer{10};
  if (geteuid() != 0) return;
  const auto table = read_node_table(config).value_or({});
  const auto* other = first_of(
      table, [&](const auto& node) { return node.first != config.node && responds(node.second); });
  if (!other) return;
  const std::string& node = other->first;
  const LineSink nowhere{[](std::string_view, const LineSource&) {}, [](const std::string&) {}};
  const auto silent = ask_nodes_for_events(config, {node}, {"fleet", "--here"},
                                           Deadline::after(kTimeToAnswer), nowhere);
  const auto command = join(config.remote_command, " ");
  if (silent.empty()) {
    return found.push_back(
        {Severity::kInfo, "RemoteCommand", format("{} answers through {}", node, command)});
  }
  found.push_back(
      {Severity::kWarn, "RemoteCommand",
       format("stacks and --collect cannot reach {} from here: {}", node, silent.begin()->first),
       format("If you run them here, let root log in to the nodes by \"{}\", or set another "
              "RemoteCommand. stepmortem and its configuration must have the same paths there.",
              command)});
}

}  // namespace stepmortem
