#include "common/fabric/uplink_shares.h"

namespace stepmortem {
namespace {

template <typename Test>
std::vector<int> ports_where(const LeafMap& map, const Test& test) {
  std::vector<int> numbers;
  for (const auto& port : map.ports) {
    if (test(port)) numbers.push_back(port.number);
  }
  return numbers;
}

bool is_host(const LeafPort& port) {
  return port.neighbour == Neighbour::kHost;
}

std::vector<int> uplink_ports(const LeafMap& map) {
  return ports_where(map, [](const LeafPort& port) { return port.uplink.has_value(); });
}

std::size_t rank_among(const std::vector<int>& readers, int own_port) {
  return static_cast<std::size_t>(std::find(readers.begin(), readers.end(), own_port) -
                                  readers.begin());
}

std::set<int> uplinks_of_rank(const LeafMap& map, std::size_t rank, std::size_t readers) {
  const auto uplinks = uplink_ports(map);
  std::set<int> share;
  for (std::size_t index = rank; index < uplinks.size(); index += readers)
    share.insert(uplinks[index]);
  return share;
}

// rdma-ndd describes an adapter as "HOST DEVICE".
std::string host_of(const LeafPort& port) {
  return port.name.substr(0, port.name.find_first_of(" ."));
}

}  // namespace

Share share_for_turn(const LeafMap& map, int own_port) {
  const auto hosts =
      ports_where(map, [&](auto& port) { return is_host(port) || port.number == own_port; });
  const auto uplinks = uplink_ports(map);
  const std::size_t rank = rank_among(hosts, own_port);
  Share share;
  if ((map.turns + static_cast<unsigned>(own_port)) % 2 == 0) {
    if (uplinks.empty()) return share;
    share.own = uplinks_of_rank(map, rank, hosts.size());
    share.own.insert(uplinks[rank % uplinks.size()]);
    return share;
  }
  // The other ports are in the rotation too, since nodes and cables come and go.
  const auto rest = ports_where(
      map, [&](const LeafPort& port) { return !port.uplink && port.number != own_port; });
  for (const auto* ports : {&uplinks, &rest}) {
    if (!ports->empty()) share.others.insert((*ports)[(rank + 1 + map.turns / 2) % ports->size()]);
  }
  return share;
}

std::set<int> share_for_step(const LeafMap& map, int own_port, const std::set<std::string>& nodes) {
  std::set<std::string> short_names, here;
  for (const auto& node : nodes) short_names.insert(node.substr(0, node.find('.')));
  const auto is_in_step = [&](const LeafPort& port) {
    return is_host(port) && short_names.count(host_of(port)) > 0;
  };
  for (const auto& port : map.ports) {
    if (is_in_step(port)) here.insert(host_of(port));
  }
  if (here.size() > 1 && here.size() == nodes.size()) return {};
  // Where the descriptions are not Slurm's names, a large step is taken to fill the leaf.
  const bool fills_leaf = here.empty() && nodes.size() >= ports_where(map, is_host).size();
  const auto readers = ports_where(map, [&](const LeafPort& port) {
    return port.number == own_port || (fills_leaf ? is_host(port) : is_in_step(port));
  });
  return uplinks_of_rank(map, rank_among(readers, own_port), readers.size());
}

}  // namespace stepmortem
