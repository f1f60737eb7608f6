// Watches the cables from a node's leaf switch to other switches, with Gets alone.
//
// The first look of a boot maps the leaf: what is on each of its ports. From then on the node reads
// a share of the uplinks, at both ends, since errors count at the receiver. No route is followed,
// so adaptive routing changes nothing. docs/cables.md has the method and its cost.
#pragma once

#include "common/fabric/own_switch.h"
#include "common/fabric/probe.h"

namespace stepmortem {

// `port.peer` is what `own_switch` has just returned. Work that is left at the deadline is taken up
// by the next call. The caller must hold the port's probe lock.
Leaf watch_leaf(const Config& config, MadPort& mad, const Port& port, OwnSwitch& own_switch,
                const BootNotes& notes, const LeafSurvey& survey, Deadline deadline);

// Drops all that is known of a leaf's uplinks, so that the next run maps them anew. Returns the
// cables that had a fault. The caller must hold the port's probe lock.
std::vector<BadCable> forget_bad_cables(const std::string& port, const SwitchPort& leaf,
                                        const BootNotes& notes);

}  // namespace stepmortem
