#include "common/fabric/subnet.h"

#include "common/fabric/administrator.h"
#include "common/fabric/leaf_watch.h"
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
    if (!interface.up || !is_on_port(interface, port)) continue;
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

std::string probe_name(const std::string& port) {
  return "subnet." + port;
}

bool has_answer(const IpoibInterface& interface) {
  return interface.administrator != Administrator::kSilent &&
         interface.administrator != Administrator::kUnavailable;
}

// Returns the answers as a snapshot of this port and its interfaces alone.
Snapshot ask_subnet(const Config& config, const ExtraQueries& queries, Port port,
                    const Snapshot& local, const BootNotes& notes) {
  // The rest of the probe's time is for the questions that are under way by then.
  const auto stop_asking = Deadline::after(Duration(kSubnetProbeTimeout) / 2);
  MadPort mad(port, read_default_partition_index(port_directory(config.sys_root, port)));
  Snapshot answers;
  if (queries.administrator && !drops_member_queries(config, *find_adapter(local, port.device)))
    answers.interfaces = ask_administrator(mad, port, local, notes);
  port.reached_administrator = any_of(answers.interfaces, has_answer);
  if ((queries.switches || queries.uplinks) && config.switch_queries) {
    OwnSwitch own_switch(mad, port, notes);
    port.peer = queries.switches ? own_switch.query() : own_switch.recall();
    if (queries.uplinks && port.peer && !port.peer->counters.empty()) {
      answers.leaves = {
          watch_leaf(config, mad, port, own_switch, notes, *queries.uplinks, stop_asking)};
    }
  }
  const bool is_cut_off = !answers.leaves.empty() && answers.leaves[0].state == Uplinks::kAllDown;
  if ((queries.proof_of_link || is_cut_off) && !port.reached_administrator && !stop_asking.passed())
    port.reached_administrator = reaches_administrator(mad, port);
  if (is_cut_off) answers.leaves[0].reaches_administrator = port.reached_administrator;
  answers.adapters.emplace_back().name = port.device;
  answers.adapters[0].ports.push_back(std::move(port));
  return answers;
}

}  // namespace

bool takes_datagrams(const Config& config, const Port& port) {
  // Omni-Path has its own datagrams and its own manager.
  return sends_datagrams(config) && port.state == PortState::kActive &&
         port.link_layer == kInfiniBand && !is_omni_path(port);
}

void probe_subnet(const Config& config, const ExtraQueries& queries,
                  const std::string& lock_directory, Snapshot& snapshot) {
  const BootNotes notes(lock_directory);
  auto ports = all_ports(snapshot);
  erase_if(ports, [&](const Port* port) { return !takes_datagrams(config, *port); });
  if (ports.empty()) return;
  const auto probes = transformed(ports, [&](const Port* port) {
    const auto ask = [&, port] { return ask_subnet(config, queries, *port, snapshot, notes); };
    return make_probe(probe_name(port_name(*port)), ask);
  });
  sleep_for(queries.subnet_delay);
  if (queries.administrator) snapshot.administrator_asked = uptime();
  const auto answers = run_probes(probes, lock_directory, kSubnetProbeTimeout);
  for (std::size_t index = 0; index < answers.size(); ++index) {
    const Snapshot part = answers[index].as<Snapshot>();
    if (const Port* asked = find_port(part, port_name(*ports[index]))) {
      ports[index]->peer = asked->peer;
      ports[index]->reached_administrator = asked->reached_administrator;
    }
    snapshot.leaves.insert(snapshot.leaves.end(), part.leaves.begin(), part.leaves.end());
    for (auto& interface : snapshot.interfaces) {
      if (const auto* asked = find_interface(part, interface.name)) interface = *asked;
    }
  }
}

Result<std::vector<BadCable>> forget_uplinks(const std::string& port, const SwitchPort& leaf,
                                             const std::string& lock_directory) {
  const auto forget = [&] { return forget_bad_cables(port, leaf, BootNotes(lock_directory)); };
  const auto answers =
      run_probes({make_probe(probe_name(port), forget)}, lock_directory, kSubnetProbeTimeout);
  if (answers[0].reading != Reading::kDone)
    return Error{format("cannot forget the cables of {}: a query of its switch is stuck", port)};
  return answers[0].as<std::vector<BadCable>>();
}

}  // namespace stepmortem
