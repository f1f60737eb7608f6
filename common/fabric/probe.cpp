#include "common/fabric/probe.h"

#include <algorithm>
#include <cerrno>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/base/trusted_directory.h"
#include "common/events/layout.h"
#include "common/fabric/administrator.h"
#include "common/fabric/ipoib.h"
#include "common/fabric/link_queries.h"
#include "common/fabric/probe_pool.h"
#include "common/fabric/snapshot_json.h"
#include "common/fabric/sysfs.h"
#include "common/fabric/verbs.h"

namespace stepmortem {
namespace {

std::string adapters_directory(const Config& config) {
  return config.sys_root + "/sys/class/infiniband";
}

std::string port_directory(const Config& config, const Port& port) {
  return format("{}/{}/ports/{}", adapters_directory(config), port.device, port.number);
}

bool takes_datagrams(const Config& config, const Port& port) {
  // Omni-Path calls itself InfiniBand, but has its own datagrams and its own manager.
  const bool omni_path = starts_with(port.device, "hfi") || starts_with(port.device, "opa");
  return sends_datagrams(config) && port.state == PortState::kActive &&
         port.link_layer == kInfiniBand && !omni_path;
}

void read_port(const Config& config, const std::optional<VerbsDevice>& verbs, Port& port) {
  const auto directory = port_directory(config, port);
  if (!verbs || !verbs->query_port(port)) {
    read_port_state(directory, port);
  } else if (port.state != PortState::kDown && !port.rate_gbps) {
    read_port_rate(directory, port);
  }
  if (port.link_layer != kEthernet) port.gid = read_attribute(directory + "/gids/0").value_or("");
  if (reads_live_devices(config) && takes_datagrams(config, port) && port.lid > 0) {
    MadPort mad(port, read_default_partition_index(directory));
    port.counters = query_error_counters(mad, *port.lid, port.number);
  }
  if (port.counters.empty()) read_error_counters(directory, port);
  if (port.state != PortState::kDown) read_retry_counters(directory, port);
}

Adapter read_adapter(const Config& config, const std::string& name) {
  const auto directory = format("{}/{}", adapters_directory(config), name);
  Adapter adapter = read_adapter_identity(directory);
  std::optional<VerbsDevice> verbs;
  if (reads_live_devices(config)) verbs.emplace(name);
  const auto entries = list_directory(directory + "/ports");
  if (!entries && entries.error().code != ENOENT) adapter.reading = Reading::kFailed;
  for (const auto& entry : entries.value_or({})) {
    const auto number = parse_integer<std::uint8_t>(entry);
    if (!number) continue;
    Port& port = adapter.ports.emplace_back();
    port.device = name;
    port.number = *number;
    read_port(config, verbs, port);
  }
  return adapter;
}

// Remembered for an hour for each subnet manager, which keeps a healthy run at one Get.
bool membership_can_be_trusted(MadPort& mad, const Port& port, const IpoibInterface& interface,
                               const std::string& lock_directory) {
  const auto path = format("{}/{}.filter", lock_directory, port_name(port));
  const auto stamp = format("{} {}", *port.sm_lid, uptime() / std::chrono::hours(1));
  if (!lock_directory.empty() && read_attribute(path) == stamp) return true;
  if (honours_port_filter(mad, port, *parse_gid(interface.group)) != true) return false;
  if (!lock_directory.empty()) static_cast<void>(replace_file(path, stamp, 0600));
  return true;
}

// Returns the answers as a snapshot of this port and its interfaces alone.
Snapshot ask_subnet(const Config& config, SubnetQuestions questions, Port port,
                    const Snapshot& local, const std::string& lock_directory) {
  MadPort mad(port, read_default_partition_index(port_directory(config, port)));
  Snapshot answers;
  bool silent = false;
  for (auto interface : local.interfaces) {
    if (!questions.administrator || !interface.up) continue;
    if (interface.device != port.device || interface.port != port.number) continue;
    if (!silent) ask_about_membership(mad, port, interface);
    silent = silent || interface.administrator == Administrator::kSilent;
    if (silent) interface.administrator = Administrator::kSilent;
    if (interface.administrator == Administrator::kMember &&
        !membership_can_be_trusted(mad, port, interface, lock_directory)) {
      interface.administrator = Administrator::kUnavailable;
    }
    answers.interfaces.push_back(std::move(interface));
  }
  if (questions.switches) port.peer = query_switch(mad, port);
  answers.adapters.emplace_back().name = port.device;
  answers.adapters[0].ports.push_back(std::move(port));
  return answers;
}

Probe snapshot_probe(std::string name, std::function<Snapshot()> look) {
  return {std::move(name), [look = std::move(look)] { return to_line(to_json(look())); }};
}

void look_at_node(const Config& config, const std::vector<std::string>& names,
                  const std::string& lock_directory, Snapshot& snapshot) {
  std::vector<Probe> probes;
  probes.reserve(names.size() + 1);
  for (const auto& name : names) {
    probes.push_back(snapshot_probe("adapter." + name, [&] {
      return Snapshot{{}, {}, {read_adapter(config, name)}, {}, {}};
    }));
  }
  probes.push_back(snapshot_probe("ipoib", [&] {
    return Snapshot{{}, {}, {}, read_ipoib_interfaces(config.sys_root), {}};
  }));
  const auto answers = run_probes(probes, lock_directory, config.probe_timeout);

  for (std::size_t index = 0; index < names.size(); ++index) {
    Snapshot part = snapshot_from_json(parse_object(answers[index].text));
    if (part.adapters.empty()) {
      const bool hung = answers[index].reading == Reading::kHung;
      part.adapters.push_back({names[index], hung ? Reading::kHung : Reading::kFailed});
    }
    snapshot.adapters.push_back(std::move(part.adapters[0]));
  }
  snapshot.interfaces = snapshot_from_json(parse_object(answers.back().text)).interfaces;
  if (answers.back().reading != Reading::kDone) {
    snapshot.problems.push_back(
        format("reading the IPoIB interfaces {}", name_of(answers.back().reading)));
  }
  match_interfaces_to_ports(snapshot);
}

void look_at_subnet(const Config& config, SubnetQuestions questions,
                    const std::string& lock_directory, Snapshot& snapshot) {
  std::vector<Probe> probes;
  std::vector<Port*> ports;
  for (auto& adapter : snapshot.adapters) {
    for (auto& port : adapter.ports) {
      if (!takes_datagrams(config, port)) continue;
      ports.push_back(&port);
      probes.push_back(snapshot_probe("subnet." + port_name(port), [&] {
        return ask_subnet(config, questions, port, snapshot, lock_directory);
      }));
    }
  }
  const auto answers = run_probes(probes, lock_directory, kSubnetProbeTimeout);
  for (std::size_t index = 0; index < answers.size(); ++index) {
    const Snapshot part = snapshot_from_json(parse_object(answers[index].text));
    if (const Port* asked = find_port(part, port_name(*ports[index]))) {
      ports[index]->peer = asked->peer;
    }
    for (auto& interface : snapshot.interfaces) {
      if (const auto* asked = find_interface(part, interface.name)) interface = *asked;
    }
  }
}

}  // namespace

Snapshot take_snapshot(const Config& config, SubnetQuestions questions) {
  Snapshot snapshot;
  snapshot.time = wall_time();
  snapshot.uptime = uptime();
  // Listing the directory asks nothing of the drivers.
  auto names = list_directory(adapters_directory(config));
  if (!names) {
    const bool no_rdma = names.error().code == ENOENT && path_exists(config.sys_root + "/");
    if (!no_rdma) snapshot.problems.push_back(names.error().message);
    return snapshot;
  }
  const auto is_stray_file = [&](const std::string& name) {
    return !path_exists(format("{}/{}/.", adapters_directory(config), name));
  };
  names->erase(std::remove_if(names->begin(), names->end(), is_stray_file), names->end());
  if (names->empty()) return snapshot;

  const auto lock_directory = make_lock_directory(config);
  look_at_node(config, *names, lock_directory, snapshot);
  if (questions.administrator || questions.switches) {
    look_at_subnet(config, questions, lock_directory, snapshot);
  }
  return snapshot;
}

Result<void> publish_snapshot(const Config& config, const Snapshot& snapshot) {
  return replace_file(latest_snapshot_path(config), to_line(to_json(snapshot)), 0640);
}

}  // namespace stepmortem
