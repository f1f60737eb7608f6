#include "common/fabric/leaf_faults.h"

#include "common/fabric/faults.h"

namespace stepmortem {

Finding bad_cable_finding(const BadCable& cable) {
  Finding finding(kind::kBadCable,
                  format("the cable from {} is bad: {}", describe(cable), cable.seen),
                  format("Have the cable from {} cleaned, reseated or replaced.", describe(cable)));
  finding.next += cable.is_down ? " First see whether both switches are running."
                                : " Until then, disable one of its ports, so that routes avoid it.";
  finding.fields["ends"] = to_json(ends_of(cable));
  return finding;
}

std::optional<Finding> judge_leaf(const Leaf& leaf) {
  if (leaf.state != Uplinks::kAllDown) return std::nullopt;
  const auto name = switch_name(leaf.peer);
  Finding finding(kind::kSwitchIsolated, leaf.port, FaultType::kNoUplink,
                  leaf.uplinks == 1
                      ? format("{} says that its only uplink is down", name)
                      : format("{} says that all {} of its uplinks are down", name, leaf.uplinks),
                  format("Check the cables from {} to the other switches, and those switches. The "
                         "node and its own cable are sound.",
                         name));
  // Two switches that are cabled only to each other both lose their uplinks. The side that has the
  // subnet manager works on.
  if (leaf.far_switches == 1 && leaf.reaches_administrator)
    mark_as_not_needed(finding, "the subnet manager is on this side");
  return about_port(std::move(finding), {device_of(leaf.port), number_of(leaf.port)}, leaf.peer);
}

}  // namespace stepmortem
