#include "common/fabric/subnet.h"

#include "common/fabric/administrator.h"
#include "common/fabric/link_queries.h"
#include "common/fabric/probe_pool.h"
#include "common/fabric/sysfs.h"

namespace stepmortem {
namespace {

// With SR-IOV on, mlx4 drops a Get of a member record, logs a warning, and joins under another
// GID (hw/mlx4/mcg.c). A guest knows its function only by the PCI device id.
bool drops_member_queries(const Config& config, const Adapter& adapter) {
  if (!is_driven_by(adapter, "mlx4")) return false;
  const auto function = adapter_directory(config.sys_root, adapter.name) + "/device";
  const auto device_id = read_text(function, "device");
  return adapter.virtual_function || device_id == "0x1002" || device_id == "0x1004" ||
         parse_integer<int>(read_text(function, "sriov_numvfs")) > 0;
}

// The result is cached for an hour for each subnet manager, which keeps a healthy run at one Get.
bool membership_can_be_trusted(MadPort& mad, const Port& port, const IpoibInterface& interface,
                               const BootNotes& notes) {
  const auto note = port_name(port) + ".filter";
  const auto stamp = format("{} {}", *port.sm_lid, uptime() / std::chrono::hours(1));
  if (notes.read(note) == stamp) return true;
  if (honours_port_filter(mad, port, *parse_gid(interface.group)) != true) return false;
  notes.write(note, stamp);
  return true;
}

std::vector<IpoibInterface> ask_administrator(MadPort& mad, const Port& port, const Snapshot& local,
                                              const BootNotes& notes) {
  std::vector<IpoibInterface> answers;
  bool silent = false;
  for (auto interface : local.interfaces) {
    if (!interface.up || interface.device != port.device || interface.port != port.number) continue;
    if (!silent) ask_about_membership(mad, port, interface);
    silent = silent || interface.administrator == Administrator::kSilent;
    if (silent) interface.administrator = Administrator::kSilent;
    if (interface.administrator == Administrator::kMember &&
        !membership_can_be_trusted(mad, port, interface, notes)) {
      interface.administrator = Administrator::kUnavailable;
    }
    answers.push_back(std::move(interface));
  }
  return answers;
}

// Returns the answers as a snapshot of this port and its interfaces alone.
Snapshot ask_subnet(const Config& config, ExtraQueries queries, Port port, const Snapshot& local,
                    const BootNotes& notes) {
  MadPort mad(port, read_default_partition_index(port_directory(config.sys_root, port)));
  Snapshot answers;
  if (queries.administrator && !drops_member_queries(config, *find_adapter(local, port.device)))
    answers.interfaces = ask_administrator(mad, port, local, notes);
  if (queries.switches && config.switch_queries) port.peer = query_switch(mad, port, notes);
  answers.adapters.emplace_back().name = port.device;
  answers.adapters[0].ports.push_back(std::move(port));
  return answers;
}

}  // namespace

bool takes_datagrams(const Config& config, const Port& port) {
  // Omni-Path calls itself InfiniBand, but has its own datagrams and its own manager.
  const bool omni_path = starts_with(port.device, "hfi") || starts_with(port.device, "opa");
  return sends_datagrams(config) && port.state == PortState::kActive &&
         port.link_layer == kInfiniBand && !omni_path;
}

void probe_subnet(const Config& config, ExtraQueries queries, const std::string& lock_directory,
                  Snapshot& snapshot) {
  const BootNotes notes(lock_directory);
  auto ports = all_ports(snapshot);
  erase_if(ports, [&](const Port* port) { return !takes_datagrams(config, *port); });
  if (ports.empty()) return;
  const auto probes = transformed(ports, [&](const Port* port) {
    const auto ask = [&, port] { return ask_subnet(config, queries, *port, snapshot, notes); };
    return make_probe("subnet." + port_name(*port), ask);
  });
  sleep_for(queries.subnet_delay);
  if (queries.administrator) snapshot.administrator_asked = uptime();
  const auto answers = run_probes(probes, lock_directory, kSubnetProbeTimeout);
  for (std::size_t index = 0; index < answers.size(); ++index) {
    const Snapshot part = answers[index].as<Snapshot>();
    if (const Port* asked = find_port(part, port_name(*ports[index]))) {
      ports[index]->peer = asked->peer;
    }
    for (auto& interface : snapshot.interfaces) {
      if (const auto* asked = find_interface(part, interface.name)) interface = *asked;
    }
  }
}

}  // namespace stepmortem
