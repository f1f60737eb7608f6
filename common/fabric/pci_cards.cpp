#include "common/fabric/pci_cards.h"

#include "common/base/checksum.h"
#include "common/base/files.h"
#include "common/base/json.h"
#include "common/fabric/sysfs.h"

namespace stepmortem {
namespace {

struct Scan {
  std::uint32_t bus = 0;  // This is a checksum of the addresses on the bus.
  std::vector<PciCard> cards;

  template <typename Key>
  void keys(Key& key) {
    key("bus", bus);
    key("cards", cards);
  }
};

// A RoCE adapter has the class of any Ethernet card, so only its RDMA device shows what it is.
std::optional<PciCard> identify_card(const std::string& devices, const std::string& address) {
  constexpr int kEthernetClass = 0x0200, kVgaClass = 0x0300;
  constexpr int kFabricClasses[] = {0x0207, 0x0208, 0x0c06};
  constexpr int kGpuClasses[] = {kVgaClass, 0x0302, 0x0380, 0x1200};
  const auto directory = format("{}/{}", devices, address);
  const auto read = [&](const char* file) {
    return parse_integer<int>(read_text(directory, file), 16).value_or(0);
  };
  const int its_class = read("class") >> 8;
  const bool is_gpu = has(kGpuClasses, its_class);
  if (!is_gpu && !has(kFabricClasses, its_class) && its_class != kEthernetClass) return {};
  const auto model = format("{:04x}:{:04x}", read("vendor"), read("device"));
  if (its_class == kEthernetClass && !starts_with(model, "1d0f:efa")) return {};
  // Every server has a display controller in its management processor.
  if (its_class == kVgaClass && !starts_with(model, "10de") && !starts_with(model, "1002"))
    return {};
  return PciCard{address, model, is_gpu, path_exists(directory + "/physfn")};
}

// A large server has hundreds of functions, and they change only when a card comes or goes.
std::vector<PciCard> find_cards(const std::string& devices,
                                const std::vector<std::string>& addresses, const BootNotes& notes) {
  Scan scan = read_json<Scan>(parse_object(notes.read("pci")));
  const std::uint32_t bus = checksum(join(addresses, " "));
  if (scan.bus == bus) return scan.cards;
  scan = {bus};
  for (const auto& address : addresses) {
    auto card = identify_card(devices, address);
    if (card) scan.cards.push_back(std::move(*card));
  }
  notes.write("pci", to_line(to_json(scan)));
  return scan.cards;
}

}  // namespace

std::optional<std::vector<PciCard>> read_pci_cards(const std::string& sys_root,
                                                   const BootNotes& notes) {
  const auto devices = sys_root + "/sys/bus/pci/devices";
  const auto addresses = list_directory(devices);
  if (!addresses) return std::nullopt;
  auto cards = find_cards(devices, *addresses, notes);
  for (auto& card : cards) {
    const auto directory = format("{}/{}", devices, card.address);
    if (card.is_gpu) {
      if (!card.virtual_function) card.lanes = read_pcie_width(directory);
    } else {
      card.driver = base_name(read_link(directory + "/driver").value_or(""));
      card.has_rdma_device = !list_directory(directory + "/infiniband").value_or({}).empty();
    }
  }
  return cards;
}

}  // namespace stepmortem
