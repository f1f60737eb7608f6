// The questions that can be put to a switch or an adapter. Each is one Get, and gives nothing if
// there was no answer.
#pragma once

#include <optional>

#include "common/fabric/mad.h"
#include "common/fabric/snapshot.h"

namespace stepmortem {

// Gets all error counters of one port. This needs no M_Key, and travels on a data lane.
Counters query_error_counters(MadPort& mad, int lid, int port);

// Returns true if that port answers every one of a series of questions, which a link that loses
// many packets does not let it.
bool answers_without_loss(MadPort& mad, int lid, int port);

// The questions below are subnet management packets. A device with an M_Key ignores each of them,
// and sends the subnet manager a trap. So a device that has never answered is tried only once.
struct Route {
  std::vector<int> ports;  // The packet leaves each device on its way by these, the node's first.
  Tries tries = Tries::kTwo;
};

struct NodeInfo {
  bool is_switch = false;
  std::string guid;
  int model = 0;
  int port_count = 0;
  int entry_port = 0;  // The packet came in by this port.
};
std::optional<NodeInfo> query_node(MadPort& mad, const Route& route);

std::optional<std::string> query_description(MadPort& mad, const Route& route);

struct PortInfo {
  PortState state = PortState::kUnknown;
  int lanes = 0;
  double rate_gbps = 0;
  // For a switch, these two are valid only on port 0.
  int lid = 0;
  bool has_key = false;
};
std::optional<PortInfo> query_port(MadPort& mad, const Route& route, int port);

}  // namespace stepmortem
