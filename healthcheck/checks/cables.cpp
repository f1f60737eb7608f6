// Reports bad cables between switches, and a leaf switch that has lost all of them.
#include "common/fabric/leaf_faults.h"
#include "healthcheck/checks/checks.h"

namespace stepmortem {
namespace {

// Returns true if the finding rests on the subnet administrator's silence on that port.
bool is_of_silence_on(const Finding& finding, const std::string& port) {
  const Json& fields = finding.fields;
  return text_at(fields, "administrator") == name_of(Administrator::kSilent) &&
         port_name(text_at(fields, "device"), int_at(fields, "port").value_or(0)) == port;
}

void replace_advice(const std::string& port, const std::string& next,
                    std::vector<Finding>& findings) {
  for (auto& finding : findings) {
    if (is_of_silence_on(finding, port)) finding.next = next;
  }
}

}  // namespace

std::vector<BadCable> bad_cables_in(const Snapshot& fabric) {
  std::map<std::string, BadCable> cables;
  for (const auto& leaf : fabric.leaves) {
    for (const auto& cable : leaf.bad_cables) cables.emplace(cable_id(cable), cable);
  }
  return values_of(std::move(cables));
}

void check_cables(const CheckInput& input, std::vector<Finding>& findings) {
  const auto expected = expected_ports(input);
  for (const auto& leaf : input.seen.fabric.leaves) {
    auto isolation = judge_leaf(leaf);
    if (!isolation || expected.count(leaf.port) == 0) continue;
    // Behind a leaf without uplinks, a sound subnet manager cannot be heard.
    erase_if(findings, [&](auto& one) {
      return one.kind == kind::kSmSilent && is_of_silence_on(one, leaf.port);
    });
    replace_advice(leaf.port, isolation->next, findings);
    findings.push_back(std::move(*isolation));
  }
  for (const Port* port : all_ports(input.seen.fabric)) {
    if (!port->peer || !port->peer->counters.empty()) continue;
    replace_advice(port_name(*port),
                   format("{} does not answer either, so check this node's cable to {} first.",
                          switch_name(*port->peer), describe(*port->peer)),
                   findings);
  }
  for (const auto& cable : bad_cables_in(input.seen.fabric))
    findings.push_back(bad_cable_finding(cable));
}

}  // namespace stepmortem
