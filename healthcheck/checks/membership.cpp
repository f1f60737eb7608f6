// Finds IPoIB interfaces that have not joined their broadcast group.
#include "common/base/text.h"
#include "common/fabric/faults.h"
#include "healthcheck/checks/checks.h"

namespace stepmortem {
namespace {

// Drops in one interval may be no more than a failed join of some other group.
constexpr unsigned kRunsWithOnlyDropsToFail = 2;

// mlx5 sends through a path of its own, and counts only what its queues drop (mlx5i_get_stats).
bool counts_unjoined_drops(const Adapter& adapter) {
  return !is_driven_by(adapter, "mlx5");
}

InterfaceHistory history_of(const CheckInput& input, const Adapter& adapter,
                            const IpoibInterface& interface) {
  const SavedState& saved = input.saved;
  const auto learned = saved.ports.find(port_name(interface.device, interface.port));
  InterfaceHistory history;
  history.was_joined =
      saved.seen_well.count(interface.name) > 0 ||
      (learned != saved.ports.end() && learned->second.joined_groups.count(interface.group) > 0);
  history.only_drops =
      counts_unjoined_drops(adapter) &&
      follow_traffic(input, interface).runs_with_only_drops >= kRunsWithOnlyDropsToFail;
  return history;
}

template <typename Visit>
void for_each_interface(const CheckInput& input, const Visit& visit) {
  for (const auto& [adapter, port] : ports_in_use(input.config, input.seen.fabric)) {
    for (const auto& interface : input.seen.fabric.interfaces) {
      if (is_on_port(interface, *port)) visit(*adapter, interface);
    }
  }
}

}  // namespace

void check_membership(const CheckInput& input, std::vector<Finding>& findings) {
  for_each_interface(input, [&](const Adapter& adapter, const IpoibInterface& interface) {
    auto finding =
        judge_membership(interface, input.seen.fabric, history_of(input, adapter, interface));
    if (finding) findings.push_back(std::move(*finding));
  });
}

std::vector<std::string> find_unmonitored_interfaces(const CheckInput& input) {
  std::vector<std::string> notes;
  for_each_interface(input, [&](const Adapter& adapter, const IpoibInterface& interface) {
    const bool is_monitored = interface.in_driver_table ||
                              interface.administrator == Administrator::kMember ||
                              (counts_unjoined_drops(adapter) && !interface.traffic.empty());
    if (is_monitored || !is_seen_joined(interface)) return;
    notes.push_back(
        format("{} could leave its broadcast group unnoticed: its carrier would stay up, and "
               "neither debugfs, the subnet administrator nor a count of drops is available",
               interface.name));
  });
  return notes;
}

}  // namespace stepmortem
