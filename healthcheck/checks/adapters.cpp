// Finds adapters that hang, and adapters that jobs cannot open through libibverbs.
#include "common/base/ranges.h"
#include "common/base/text.h"
#include "common/fabric/faults.h"
#include "common/findings/kinds.h"
#include "healthcheck/checks/checks.h"

namespace stepmortem {
namespace {

// An adapter is retired if none of its ports is expected, and either the admin ignores one of them
// or the adapter is not part of the fabric.
bool is_retired(const CheckInput& input, const Adapter& adapter) {
  const auto expected = expected_ports(input);
  const auto is_its_port = [&](const std::string& name) { return device_of(name) == adapter.name; };
  const auto& configured = input.config.ports;
  return !any_of(expected, is_its_port) &&
         (adapter.purpose != Purpose::kFabric ||
          any_of(configured, [&](const auto& entry) { return is_its_port(entry.first); }));
}

Finding closed_to_verbs(const Adapter& adapter) {
  Finding finding(kind::kHcaNoVerbs, adapter.name, FaultType::kNoVerbs,
                  "jobs cannot use it for RDMA, as " + adapter.verbs_problem,
                  format("Run ibv_devinfo -d {}. Check that ib_uverbs is loaded, and that "
                         "rdma-core has a provider for this adapter.",
                         adapter.name));
  finding.fields["device"] = adapter.name;
  return finding;
}

}  // namespace

void check_adapters(const CheckInput& input, std::vector<Finding>& findings) {
  for (const auto& adapter : input.seen.fabric.adapters) {
    if (adapter.reading == Reading::kHung && !is_retired(input, adapter))
      findings.push_back(hung_adapter(adapter));
  }
  const Adapter* judged = nullptr;
  for (const auto& [adapter, port] : ports_in_use(input.config, input.seen.fabric)) {
    if (port->state != PortState::kActive || std::exchange(judged, adapter) == adapter) continue;
    if (!adapter->verbs_problem.empty() && adapter->purpose == Purpose::kFabric)
      findings.push_back(closed_to_verbs(*adapter));
  }
}

}  // namespace stepmortem
