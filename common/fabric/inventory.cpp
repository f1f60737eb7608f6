#include "common/fabric/inventory.h"

#include <cerrno>
#include <map>

#include "common/base/files.h"
#include "common/base/ranges.h"
#include "common/base/text.h"
#include "common/fabric/sysfs.h"

namespace stepmortem {
namespace {

constexpr std::size_t kLargestVpd = 32768;
// This is a bit of a port's cap_mask.
constexpr std::uint32_t kSupportsConnectionManager = 1U << 16;

void find_pci_function(const std::string& function, Adapter& adapter) {
  adapter.pci_address = base_name(read_link(function).value_or(""));
  adapter.virtual_function = read_link(function + "/physfn") || path_exists(function + "/physfn");
  if (!adapter.pci_address.empty())
    adapter.driver = base_name(read_link(function + "/driver").value_or(""));
}

// If sysfs lacks this class, as most captured trees do, no problem is reported.
void find_verbs_devices(const std::string& sys_root, std::vector<Adapter>& adapters) {
  const auto directory = sys_root + "/sys/class/infiniband_verbs";
  const auto entries = list_directory(directory);
  if (!entries) return;
  std::map<std::string, std::string> by_adapter;
  for (const auto& entry : *entries) by_adapter[read_text(directory, entry + "/ibdev")] = entry;
  const bool has_device_files = path_exists(sys_root + "/dev/infiniband");
  for (auto& adapter : adapters) {
    const auto verbs = by_adapter.find(adapter.name);
    if (verbs == by_adapter.end()) {
      adapter.verbs_problem = "it has no device in /sys/class/infiniband_verbs";
    } else if (const auto file = "/dev/infiniband/" + verbs->second;
               has_device_files && !path_exists(sys_root + file)) {
      adapter.verbs_problem = file + " is missing";
    }
  }
}

std::optional<bool> supports_connections(const std::string& sys_root, const Adapter& adapter) {
  const auto mask = parse_integer<std::uint32_t>(
      read_text(adapter_directory(sys_root, adapter.name), "ports/1/cap_mask"), 16);
  if (!mask) return std::nullopt;
  return (*mask & kSupportsConnectionManager) != 0;
}

// An smi device may have any name. It is compared with the other device on its PCI function,
// because on a node that has not loaded ib_uverbs or ib_cm every adapter lacks the same things.
bool is_planes_of(const std::string& sys_root, const Adapter& adapter, const Adapter& twin) {
  if (twin.name == adapter.name || twin.pci_address != adapter.pci_address) return false;
  const auto own = supports_connections(sys_root, adapter);
  const auto twins = supports_connections(sys_root, twin);
  if (own && twins && own != twins) return *twins;
  return !adapter.verbs_problem.empty() && twin.verbs_problem.empty();
}

// Reading the vital product data takes the firmware some time for every four bytes.
bool is_marked_as_nvlink_bridge(const std::string& directory, const Adapter& adapter,
                                const BootNotes& notes) {
  const auto note = adapter.pci_address + ".nvlink";
  if (const auto known = notes.read(note); !known.empty()) return known == "yes";
  if (!is_driven_by(adapter, "mlx5") && !adapter.driver.empty()) return false;
  const auto data = read_file(directory + "/device/vpd", kLargestVpd);
  const bool is_marked = data && contains(*data, "SMDL=SW_MNG");
  if (data) notes.write(note, is_marked ? "yes" : "no");
  return is_marked;
}

}  // namespace

Result<std::vector<Adapter>> list_adapters(const std::string& sys_root) {
  std::vector<Adapter> adapters;
  const auto names = list_directory(adapters_directory(sys_root));
  if (!names) {
    const bool has_no_rdma = names.error().code == ENOENT && path_exists(sys_root + "/");
    return has_no_rdma ? Result(adapters) : names.error();
  }
  for (const auto& name : *names) {
    const auto directory = adapter_directory(sys_root, name);
    if (!path_exists(directory + "/.")) continue;  // The entry is a stray file.
    find_pci_function(directory + "/device", adapters.emplace_back(Adapter{name}));
  }
  find_verbs_devices(sys_root, adapters);
  return adapters;
}

Purpose read_purpose(const std::string& sys_root, const Adapter& adapter,
                     const std::vector<Adapter>& all, const BootNotes& notes) {
  if (adapter.pci_address.empty() || adapter.virtual_function) return Purpose::kFabric;
  const auto is_its_twin = [&](const Adapter& one) { return is_planes_of(sys_root, adapter, one); };
  if (any_of(all, is_its_twin)) return Purpose::kPlanes;
  return is_marked_as_nvlink_bridge(adapter_directory(sys_root, adapter.name), adapter, notes)
             ? Purpose::kNvlinkBridge
             : Purpose::kFabric;
}

void spread_purpose_over_slots(std::vector<Adapter>& adapters) {
  for (const auto& marked : adapters) {
    if (marked.purpose != Purpose::kNvlinkBridge) continue;
    for (auto& other : adapters) {
      if (pci_slot(other.pci_address) == pci_slot(marked.pci_address))
        other.purpose = Purpose::kNvlinkBridge;
    }
  }
}

}  // namespace stepmortem
