#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "common/findings/finding.h"
#include "healthcheck/observe/observe.h"

// Each check is a pure function in a file of its own. A summary reads "OBJECT FAULT: detail" and
// may become a drain's reason, so shows_well must know its FAULT.
namespace stepmortem {

struct Evidence {
  const Config& config;
  const Observation& seen;
  const Memory& memory;
};

using Check = void (*)(const Evidence&, std::vector<Finding>&);

void check_adapters(const Evidence& evidence, std::vector<Finding>& findings);
void check_links(const Evidence& evidence, std::vector<Finding>& findings);
void check_membership(const Evidence& evidence, std::vector<Finding>& findings);
void check_rates(const Evidence& evidence, std::vector<Finding>& findings);
void check_flapping(const Evidence& evidence, std::vector<Finding>& findings);
void check_errors(const Evidence& evidence, std::vector<Finding>& findings);
void check_pcie(const Evidence& evidence, std::vector<Finding>& findings);
void check_logs(const Evidence& evidence, std::vector<Finding>& findings);
void check_orphans(const Evidence& evidence, std::vector<Finding>& findings);

bool is_ignored(const Config& config, const std::string& port);
// Without ignored ports, and without virtual functions that may be lent to guests at any time.
std::vector<std::pair<const Adapter*, const Port*>> ports_in_use(const Config& config,
                                                                 const Snapshot& fabric);
// The names of the ports that must be active.
std::set<std::string> expected_ports(const Evidence& evidence);
// The port's switch as seen now, or else when last seen.
std::optional<SwitchPort> known_switch(const Evidence& evidence, const Port& port);

// When the link went down within FlapWindow, up to and including this observation.
std::vector<Duration> recent_flaps(const Evidence& evidence, const Port& port);

// The fatal adapter errors and the LBUG that are not over, whichever run found them.
std::vector<Finding> open_log_faults(const Evidence& evidence);
// The words by which an LBUG's summary names this boot.
std::string boot_mark(const Observation& seen);

}  // namespace stepmortem
