#include <algorithm>

#include "common/base/text.h"
#include "common/fabric/faults.h"
#include "healthcheck/checks/checks.h"

namespace stepmortem {

void check_adapters(const Evidence& evidence, std::vector<Finding>& findings) {
  const auto expected = expected_ports(evidence);
  for (const auto& adapter : evidence.seen.fabric.adapters) {
    if (adapter.reading != Reading::kHung) continue;
    const auto is_its_port = [&](const std::string& name) {
      return starts_with(name, adapter.name + ":");
    };
    const auto& configured = evidence.config.ports;
    const bool retired = std::none_of(expected.begin(), expected.end(), is_its_port) &&
                         std::any_of(configured.begin(), configured.end(),
                                     [&](const auto& entry) { return is_its_port(entry.first); });
    if (!retired) findings.push_back(hung_adapter(adapter));
  }
}

}  // namespace stepmortem
