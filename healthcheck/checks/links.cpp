#include <algorithm>

#include "common/base/text.h"
#include "common/fabric/faults.h"
#include "healthcheck/checks/checks.h"

namespace stepmortem {
namespace {

// A port that was never seen active is no fault, unless no InfiniBand port of the node works.
std::vector<const Port*> infiniband_ports_if_none_works(const Evidence& evidence) {
  const Snapshot& fabric = evidence.seen.fabric;
  const auto is_unread = [](const Adapter& adapter) { return adapter.reading != Reading::kDone; };
  if (std::any_of(fabric.adapters.begin(), fabric.adapters.end(), is_unread)) return {};
  std::vector<const Port*> ports;
  for (const auto& [adapter, port] : ports_in_use(evidence.config, fabric)) {
    if (port->link_layer != kInfiniBand) continue;
    if (port->state == PortState::kActive || port->state == PortState::kUnknown) return {};
    ports.push_back(port);
  }
  // Where some have a cable, the others are the spare ones.
  const auto is_down = [](const Port* port) { return port->state == PortState::kDown; };
  if (!std::all_of(ports.begin(), ports.end(), is_down)) {
    ports.erase(std::remove_if(ports.begin(), ports.end(), is_down), ports.end());
  }
  return ports;
}

std::set<std::string> ports_to_judge(const Evidence& evidence) {
  auto names = expected_ports(evidence);
  const auto idle = infiniband_ports_if_none_works(evidence);
  const auto is_expected = [&](const Port* port) { return names.count(port_name(*port)) > 0; };
  if (std::any_of(idle.begin(), idle.end(), is_expected)) return names;
  for (const Port* port : idle) names.insert(port_name(*port));
  return names;
}

}  // namespace

void check_links(const Evidence& evidence, std::vector<Finding>& findings) {
  const Snapshot& fabric = evidence.seen.fabric;
  for (const auto& name : ports_to_judge(evidence)) {
    if (const Port* port = find_port(fabric, name)) {
      auto finding = judge_link(*port, known_switch(evidence, *port));
      if (finding) findings.push_back(std::move(*finding));
      continue;
    }
    const auto colon = name.rfind(':');
    const Port gone{name.substr(0, colon), parse_integer<int>(name.substr(colon + 1)).value_or(0)};
    const Adapter* adapter = find_adapter(fabric, gone.device);
    const bool looked = adapter ? adapter->reading == Reading::kDone
                                : !fabric.adapters.empty() || fabric.problems.empty();
    if (looked) findings.push_back(missing_port(gone, known_switch(evidence, gone)));
  }
}

}  // namespace stepmortem
