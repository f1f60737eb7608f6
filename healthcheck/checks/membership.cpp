#include "common/fabric/faults.h"
#include "healthcheck/checks/checks.h"

namespace stepmortem {

void check_membership(const Evidence& evidence, std::vector<Finding>& findings) {
  const Snapshot& fabric = evidence.seen.fabric;
  for (const auto& [adapter, port] : ports_in_use(evidence.config, fabric)) {
    for (const auto& interface : fabric.interfaces) {
      if (interface.device != port->device || interface.port != port->number) continue;
      if (auto finding = judge_membership(interface, fabric))
        findings.push_back(std::move(*finding));
    }
  }
}

}  // namespace stepmortem
