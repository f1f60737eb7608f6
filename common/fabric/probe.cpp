#include "common/fabric/probe.h"

#include <cerrno>

#include "common/base/files.h"
#include "common/config/folders.h"
#include "common/fabric/ethernet.h"
#include "common/fabric/inventory.h"
#include "common/fabric/ipoib.h"
#include "common/fabric/link_queries.h"
#include "common/fabric/pci_cards.h"
#include "common/fabric/pcie.h"
#include "common/fabric/probe_pool.h"
#include "common/fabric/subnet.h"
#include "common/fabric/sysfs.h"
#include "common/fabric/verbs.h"

namespace stepmortem {
namespace {

// A Port= line overrides the adapter's purpose, both to read a port and to ignore it.
bool is_worth_reading(const Config& config, const Adapter& adapter, const Port& port) {
  const auto setting = config.ports.find(port_name(port));
  return setting == config.ports.end() ? adapter.purpose == Purpose::kFabric
                                       : !setting->second.ignore;
}

void drop_unwanted_ports(const Config& config, Adapter& adapter) {
  erase_if(adapter.ports,
           [&](const Port& port) { return !is_worth_reading(config, adapter, port); });
}

// Lists only the ports' numbers, which asks nothing of the driver.
void list_ports(const Config& config, Adapter& adapter) {
  const auto entries = list_directory(adapter_directory(config.sys_root, adapter.name) + "/ports");
  if (!entries && entries.error().code != ENOENT) adapter.reading = Reading::kFailed;
  for (const auto& entry : entries.value_or({})) {
    if (const auto number = parse_integer<std::uint8_t>(entry))
      adapter.ports.push_back({adapter.name, *number});
  }
  drop_unwanted_ports(config, adapter);
}

void read_port(const Config& config, const std::optional<VerbsDevice>& verbs, Port& port) {
  const auto directory = port_directory(config.sys_root, port);
  if (!verbs || !verbs->query_port(port)) {
    read_port_state(directory, port);
  } else if (port.state != PortState::kDown && !port.rate_gbps) {
    read_port_rate(directory, port);
  }
  if (port.link_layer != kEthernet) port.gid = read_text(directory, "gids/0");
  if (reads_live_devices(config) && takes_datagrams(config, port) && port.lid > 0) {
    MadPort mad(port, read_default_partition_index(directory));
    port.counters = query_error_counters(mad, *port.lid, port.number);
  }
  if (port.counters.empty()) read_error_counters(directory, port);
  if (port.state != PortState::kDown) read_driver_counters(directory, port);
}

Adapter read_adapter(const Config& config, Adapter adapter, const std::vector<Adapter>& all,
                     const BootNotes& notes) {
  if (adapter.ports.empty()) return adapter;
  adapter.purpose = read_purpose(config.sys_root, adapter, all, notes);
  drop_unwanted_ports(config, adapter);
  if (adapter.ports.empty()) return adapter;

  const auto directory = adapter_directory(config.sys_root, adapter.name);
  adapter.firmware = read_text(directory, "fw_ver");
  adapter.board = read_text(directory, "board_id");
  adapter.node_guid = read_text(directory, "node_guid");
  if (!adapter.virtual_function) read_pcie_links(directory + "/device", adapter);
  std::optional<VerbsDevice> verbs;
  if (reads_live_devices(config)) verbs.emplace(adapter.name);
  if (verbs && (verbs->problem().empty() || adapter.verbs_problem.empty()))
    adapter.verbs_problem = verbs->problem();
  for (auto& port : adapter.ports) read_port(config, verbs, port);
  return adapter;
}

// This is a separate probe, because it waits for the kernel's RTNL lock, which is no adapter's
// fault.
Snapshot read_interfaces(const Config& config, const ExtraQueries& queries,
                         const std::vector<Adapter>& all) {
  Snapshot found;
  found.interfaces = read_ipoib_interfaces(config.sys_root);
  for (auto& interface : found.interfaces) {
    if (queries.hardware) read_ipoib_details(config.sys_root, interface);
  }
  for (const auto& adapter : all) {
    std::vector<Port> ports;
    for (Port port : adapter.ports) {
      if (read_text(port_directory(config.sys_root, port), "link_layer") != kEthernet) continue;
      read_ethernet_link(config.sys_root, queries.ethtool && reads_live_devices(config), port);
      ports.push_back(std::move(port));
    }
    if (!ports.empty()) found.adapters.emplace_back(Adapter{adapter.name}).ports = std::move(ports);
  }
  return found;
}

void add_interfaces(const ProbeAnswer& answer, Snapshot& snapshot) {
  Snapshot found = answer.as<Snapshot>();
  if (answer.reading != Reading::kDone)
    snapshot.problems.push_back(format("reading the interfaces {}", name_of(answer.reading)));
  snapshot.interfaces = std::move(found.interfaces);
  match_interfaces_to_ports(snapshot);
  for (Port* port : all_ports(snapshot)) {
    if (const Port* below = find_port(found, port_name(*port))) {
      merge_ethernet_link(*below, *port);
    } else if (port->link_layer == kEthernet && answer.reading != Reading::kDone) {
      port->rate_gbps.reset();  // The port may be a bond, whose own rate means nothing.
    }
  }
}

Adapter with_extras(const Config& config, const ExtraQueries& queries, Adapter adapter) {
  for (auto& port : adapter.ports) {
    const auto directory = port_directory(config.sys_root, port);
    if (queries.traffic)
      port.words_sent =
          parse_integer<std::int64_t>(read_text(directory, "counters/port_xmit_data"));
    if (queries.hardware && port.state == PortState::kActive && port.link_layer == kInfiniBand)
      port.full_pkeys = read_full_pkeys(directory);
  }
  return adapter;
}

void probe_node(const Config& config, const ExtraQueries& queries,
                const std::string& lock_directory, Snapshot& snapshot) {
  auto& adapters = snapshot.adapters;
  const BootNotes notes(lock_directory);
  std::vector<Probe> probes;
  probes.reserve(adapters.size() + 2);
  for (auto& adapter : adapters) {
    list_ports(config, adapter);
    probes.push_back(make_probe("adapter." + adapter.name, [&] {
      return Snapshot{
          {}, {}, {with_extras(config, queries, read_adapter(config, adapter, adapters, notes))}};
    }));
  }
  const auto read_bus = [&] {
    Snapshot found;
    found.cards = read_pci_cards(config.sys_root, notes);
    return found;
  };
  if (queries.hardware) probes.push_back(make_probe("pci", read_bus));
  if (!adapters.empty())
    probes.push_back(
        make_probe("ipoib", [&] { return read_interfaces(config, queries, adapters); }));
  const auto answers = run_probes(probes, lock_directory, config.probe_timeout);

  for (std::size_t index = 0; index < adapters.size(); ++index) {
    if (Snapshot part = answers[index].as<Snapshot>(); !part.adapters.empty()) {
      adapters[index] = std::move(part.adapters[0]);
    } else if (!adapters[index].ports.empty()) {
      const bool hung = answers[index].reading == Reading::kHung;
      adapters[index].reading = hung ? Reading::kHung : Reading::kFailed;
      adapters[index].ports.clear();
    }
  }
  spread_purpose_over_slots(adapters);
  for (auto& adapter : adapters) drop_unwanted_ports(config, adapter);
  if (queries.hardware) snapshot.cards = answers[adapters.size()].as<Snapshot>().cards;
  if (!adapters.empty()) add_interfaces(answers.back(), snapshot);
}

}  // namespace

Snapshot take_snapshot(const Config& config, const ExtraQueries& queries) {
  Snapshot snapshot;
  snapshot.time = wall_time();
  snapshot.uptime = uptime();
  auto adapters = list_adapters(config.sys_root);
  if (!adapters) snapshot.problems.push_back(adapters.error().message);
  if (!adapters || (adapters->empty() && !queries.hardware)) return snapshot;
  snapshot.adapters = std::move(*adapters);

  const auto lock_directory = make_lock_directory(config);
  probe_node(config, queries, lock_directory, snapshot);
  if (queries.administrator || queries.switches || queries.uplinks) {
    probe_subnet(config, queries, lock_directory, snapshot);
  }
  return snapshot;
}

Result<void> publish_snapshot(const Config& config, Snapshot snapshot) {
  // The plugin copies the file into every step's record, where these would only take up room.
  snapshot.cards.reset();
  snapshot.leaves.clear();
  return replace_file(latest_snapshot_path(config), to_line(to_json(snapshot)), 0640);
}

Snapshot read_published_snapshot(const Config& config) {
  constexpr std::size_t kLargestSnapshot = std::size_t{1} << 20;
  const auto text = read_file(latest_snapshot_path(config), kLargestSnapshot);
  return read_json<Snapshot>(parse_object(text.value_or("")));
}

}  // namespace stepmortem
