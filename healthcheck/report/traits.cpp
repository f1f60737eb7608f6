#include "healthcheck/report/traits.h"

#include "healthcheck/checks/checks.h"

namespace stepmortem {
namespace {

using Traits = event::HealthReport::Traits;

void add_active_port(const Snapshot& fabric, const Port& port, Traits& traits) {
  const auto name = port_name(port);
  if (port.rate_gbps) traits[trait::kRate][format("{:g} Gb/s", *port.rate_gbps)].insert(name);
  if (const auto& keys = port.full_pkeys)
    traits[trait::kPkeys][keys->empty() ? "none" : format("{:#06x}", fmt::join(*keys, "+"))].insert(
        name);
  if (const auto& link = port.ethernet) {
    if (link->mtu) traits[trait::kMtu][std::to_string(*link->mtu)].insert(link->interface);
    if (link->gid_index) traits[trait::kGidIndex][std::to_string(*link->gid_index)].insert(name);
  }
  for (const auto& interface : fabric.interfaces) {
    if (is_on_port(interface, port) && interface.mtu)
      traits[trait::kMtu][std::to_string(*interface.mtu)].insert(interface.name);
  }
}

void add_adapters(const Config& config, const Snapshot& fabric, Traits& traits) {
  std::set<std::string> adapters;
  std::size_t working = 0;
  for (const auto& [adapter, port] : ports_in_use(config, fabric)) {
    const std::string& name = adapter->name;
    adapters.insert(name);
    if (!adapter->board.empty()) traits[trait::kModels][adapter->board].insert(name);
    if (!adapter->firmware.empty()) traits[trait::kFirmware][adapter->firmware].insert(name);
    if (port->state != PortState::kActive) continue;
    ++working;
    if (adapter->pcie)
      traits[trait::kAdapterWidth][format("x{}", adapter->pcie->lanes)].insert(name);
    add_active_port(fabric, *port, traits);
  }
  const auto was_read = [](const Adapter& adapter) { return adapter.reading == Reading::kDone; };
  if (!fabric.problems.empty() || !all_of(fabric.adapters, was_read)) return;
  traits[trait::kAdapters][std::to_string(adapters.size())];
  traits[trait::kWorkingPorts][std::to_string(working)];
}

void add_gpus(const Snapshot& fabric, Traits& traits) {
  if (!fabric.cards) return;
  auto gpus = *fabric.cards;
  erase_if(gpus, [](const PciCard& card) { return !card.is_gpu || card.virtual_function; });
  traits[trait::kGpus][std::to_string(gpus.size())];
  for (const auto& gpu : gpus) {
    traits[trait::kModels][gpu.model].insert(gpu.address);
    if (gpu.lanes) traits[trait::kGpuWidth][format("x{}", *gpu.lanes)].insert(gpu.address);
  }
}

}  // namespace

Traits describe_traits(const Config& config, const Snapshot& fabric) {
  Traits traits;
  add_adapters(config, fabric, traits);
  add_gpus(fabric, traits);
  return traits;
}

}  // namespace stepmortem
