// Which ports the checks look at.
#include <algorithm>

#include "healthcheck/checks/checks.h"

namespace stepmortem {

bool is_ignored(const Config& config, const std::string& port) {
  const auto setting = config.ports.find(port);
  return setting != config.ports.end() && setting->second.ignore;
}

std::vector<std::pair<const Adapter*, const Port*>> ports_in_use(const Config& config,
                                                                 const Snapshot& fabric) {
  // A virtual machine has nothing but virtual functions.
  const bool is_guest =
      std::all_of(fabric.adapters.begin(), fabric.adapters.end(),
                  [](const Adapter& adapter) { return adapter.virtual_function; });
  std::vector<std::pair<const Adapter*, const Port*>> ports;
  for (const auto& adapter : fabric.adapters) {
    for (const auto& port : adapter.ports) {
      const auto name = port_name(port);
      const bool ours = !adapter.virtual_function || is_guest || config.ports.count(name) > 0;
      if (ours && !is_ignored(config, name)) ports.emplace_back(&adapter, &port);
    }
  }
  return ports;
}

std::set<std::string> expected_ports(const Evidence& evidence) {
  std::set<std::string> names;
  for (const auto& [name, setting] : evidence.config.ports) {
    if (!setting.ignore) names.insert(name);
  }
  for (const auto& [name, learned] : evidence.memory.ports) {
    if (!is_ignored(evidence.config, name)) names.insert(name);
  }
  return names;
}

std::optional<SwitchPort> known_switch(const Evidence& evidence, const Port& port) {
  const auto learned = evidence.memory.ports.find(port_name(port));
  return port.peer || learned == evidence.memory.ports.end() ? port.peer : learned->second.peer;
}

}  // namespace stepmortem
