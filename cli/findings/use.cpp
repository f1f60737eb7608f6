#include "cli/findings/use.h"

namespace stepmortem {
namespace {

// Each variable holds a list such as "mlx5_0:1,mlx5_1:1". With a leading ^, it lists the devices to
// avoid.
constexpr const char* kDeviceVariables[] = {"UCX_NET_DEVICES", "NCCL_IB_HCA",
                                            "OMPI_MCA_btl_openib_if_include", "MV2_IBA_HCA",
                                            "FI_VERBS_DEVICE_NAME"};

struct DeviceList {
  std::vector<std::string_view> items;
  bool avoids = false;
};

std::vector<DeviceList> device_lists_of(const NodeStep& node_step) {
  std::vector<DeviceList> lists;
  if (!node_step.start->environment) return lists;
  for (const char* name : kDeviceVariables) {
    const auto found = node_step.start->environment->find(name);
    if (found == node_step.start->environment->end() || found->second.empty() ||
        found->second == "all")
      continue;
    std::string_view list = found->second;
    const bool avoids = starts_with(list, "^");
    list.remove_prefix(std::min(list.find_first_not_of("^="), list.size()));
    lists.push_back({split(list, ','), avoids});
  }
  return lists;
}

// Returns nothing if the job leaves the choice of ports to its libraries.
std::optional<bool> environment_selects(const PortUse& port, const NodeStep& node_step) {
  std::optional<bool> selected;
  for (const auto& list : device_lists_of(node_step)) {
    // NCCL takes a name as a prefix.
    const auto names_it = [&](std::string_view item) {
      return starts_with(port_name(port.device, port.number), item) || has(port.interfaces, item);
    };
    selected = selected == true || any_of(list.items, names_it) != list.avoids;
  }
  return selected;
}

bool spans_nodes(const NodeStep& node_step) {
  return node_step.start->node_count > 1 || node_step.job_spans_nodes();
}

// A prefix or a list of devices to avoid also covers ports that nobody has cabled.
bool environment_names(const PortUse& port, const NodeStep& node_step) {
  return any_of(device_lists_of(node_step), [&](const DeviceList& list) {
    return !list.avoids && (has(list.items, port_name(port.device, port.number)) ||
                            (port.number == 1 && has(list.items, port.device)));
  });
}

bool has_working_substitute(const PortUse& port, const NodeStep& node_step) {
  return any_of(node_step.fabric->port_use, [&](const PortUse& other) {
    return &other != &port && other.is_active && (!other.is_ethernet || port.is_ethernet);
  });
}

// A port that nobody has cabled has no link, no LID and no address.
bool seems_cabled(const PortUse& use, const Snapshot& snapshot) {
  const Port* port = find_port(snapshot, port_name(use.device, use.number));
  if (!port || port->state == PortState::kUnknown) return false;
  return port->state != PortState::kDown || has_lid(*port) || addressed_interface(snapshot, *port);
}

Use judge_port(const PortUse& port, const NodeStep& node_step) {
  if (!port.was_active)
    return judge_dead_port(port, node_step) == Need::kNone ? Use::kNo : Use::kYes;
  if (port.traffic == Traffic::kBusy) return Use::kYes;
  const bool has_another = has_working_substitute(port, node_step);
  const bool is_idle = port.traffic == Traffic::kIdle;
  // A job can hang on its only link before it has sent much.
  if (!has_another) return is_idle && !spans_nodes(node_step) ? Use::kUnlikely : Use::kYes;
  // An Ethernet port's counter leaves out TCP, so the job may have used one that seems idle.
  if (is_idle) return port.is_ethernet ? Use::kUnlikely : Use::kNo;
  if (const auto selected = environment_selects(port, node_step))
    return *selected ? Use::kYes : Use::kUnlikely;
  const auto is_infiniband = [](const PortUse& other) {
    return other.is_active && !other.is_ethernet;
  };
  const bool is_side_port = port.is_ethernet && any_of(node_step.fabric->port_use, is_infiniband);
  return spans_nodes(node_step) && !is_side_port ? Use::kUnknown : Use::kUnlikely;
}

// A finding may name the port, its adapter, the adapter's PCI address or an interface, depending on
// where the finding came from.
bool is_about(const FindingFacts& facts, const PortUse& port) {
  const auto number = facts.port.value_or(port.number);
  for (const std::string& name : {facts.device, facts.interface, facts.object}) {
    if (name.empty()) continue;
    const bool is_its_adapter = name == port.device || name == port.pci_address;
    if (is_its_adapter && (number == port.number || port.number == 0)) return true;
    if (name == port_name(port.device, port.number) || has(port.interfaces, name)) return true;
  }
  return false;
}

Use judge_ports(const JobFinding& finding, const NodeStep& node_step) {
  if (!node_step.fabric) return Use::kYes;
  const auto& ports = node_step.fabric->port_use;
  std::optional<Use> use;
  for (const auto& port : ports) {
    if (is_about(finding.facts, port))
      use = std::max(use.value_or(Use::kNo), judge_port(port, node_step));
  }
  if (use) return *use;
  // The finding is about none of the step's ports. The job did not use it if it is another PCI
  // card, since the same drivers run plain Ethernet cards, or if it is an interface of an ignored
  // port.
  const auto& snapshot = node_step.fabric->latest;
  const FindingFacts& facts = finding.facts;
  const std::string& device = facts.device;
  const bool knows_every_card = !ports.empty() && all_of(ports, [](auto& one) {
    return !one.pci_address.empty();
  }) && !any_of(snapshot.adapters, [&](auto& one) { return one.pci_address == device; });
  const auto* interface =
      find_interface(snapshot, facts.object.empty() ? facts.interface : facts.object);
  const auto has_its_adapter = [&](const PortUse& one) {
    return interface && one.device == interface->device;
  };
  return (contains(device, ":") && knows_every_card) || any_of(ports, has_its_adapter) ? Use::kNo
                                                                                       : Use::kYes;
}

// The recorder has already left out the faults that it knew to be another job's.
Use judge_shared_device(const JobFinding& finding, const NodeStep& node_step) {
  const bool was_alone = node_step.other_jobs.value_or(0) == 0;
  return finding.facts.is_held.value_or(was_alone) ? Use::kYes : Use::kUnknown;
}

}  // namespace

Need judge_dead_port(const PortUse& port, const NodeStep& node_step) {
  if (port.was_active || port.is_active) return Need::kNone;
  const auto& ports = node_step.fabric->port_use;
  const auto serves = [&](const PortUse& other) {
    return other.is_active &&
           (other.traffic == Traffic::kBusy || environment_selects(other, node_step) == true);
  };
  if (environment_names(port, node_step))
    return spans_nodes(node_step) && !any_of(ports, serves) ? Need::kOnlyPort : Need::kNamedByJob;
  if (!spans_nodes(node_step) || any_of(ports, serves) || has_working_substitute(port, node_step) ||
      environment_selects(port, node_step) == false) {
    return Need::kNone;
  }
  // If no port seems cabled, an InfiniBand port is taken for the one that should have been.
  const auto is_cabled = [&](auto& one) { return seems_cabled(one, node_step.fabric->latest); };
  const bool is_needed = is_cabled(port) || (!port.is_ethernet && !any_of(ports, is_cabled));
  return is_needed ? Need::kOnlyPort : Need::kNone;
}

Use judge_use(const JobFinding& finding, const NodeStep& node_step) {
  if (finding.is_from_output()) return Use::kYes;
  if (is_site_kind(finding.kind) && node_step.site_findings_are_unchecked) return Use::kNo;
  switch (finding.meaning().scope) {
    case Scope::kAdapter:
    case Scope::kPort:
    case Scope::kCable:
    case Scope::kIpoibGroup:
    case Scope::kRoceAddress: return judge_ports(finding, node_step);
    case Scope::kGpu: return judge_shared_device(finding, node_step);
    // The scrubber reads all memory, whether or not a job does.
    case Scope::kDimm:
      return finding.facts.was_found_by_scrubber ? Use::kUnknown
                                                 : judge_shared_device(finding, node_step);
    // The recorder names a file system only if it is the job's.
    case Scope::kStorage:
      return finding.facts.names_file_system ? Use::kYes : judge_shared_device(finding, node_step);
    default: return Use::kYes;
  }
}

}  // namespace stepmortem
