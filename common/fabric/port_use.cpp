#include "common/fabric/port_use.h"

#include "common/base/ranges.h"

namespace stepmortem {
namespace {

// On most fabrics, management traffic and ARP alone send less than this.
constexpr std::int64_t kLeastBusyWords = (1 << 20) / 4;
constexpr std::int64_t kSaturated = 0xffffffff;

std::optional<std::int64_t> words_sent_between(const Port& before, const Port* after) {
  const bool counts = after && before.words_sent && after->words_sent >= before.words_sent &&
                      after->words_sent != kSaturated;
  return counts && before.words_sent >= 0 ? std::optional(*after->words_sent - *before.words_sent)
                                          : std::nullopt;
}

std::vector<std::string> interfaces_of(const std::string& device, int number,
                                       const Snapshot& snapshot) {
  std::vector<std::string> names;
  for (const auto& interface : snapshot.interfaces) {
    if (interface.device == device && (number == 0 || interface.port == number))
      names.push_back(interface.name);
  }
  return names;
}

}  // namespace

std::vector<PortUse> compare_port_use(const Snapshot& before, const Snapshot& after,
                                      bool is_fresh) {
  std::vector<PortUse> uses;
  uses.reserve(before.adapters.size());
  std::vector<std::size_t> unmoved;
  for (const auto& adapter : before.adapters) {
    if (adapter.reading == Reading::kDone && adapter.ports.empty())
      uses.push_back(
          {adapter.name, 0, adapter.pci_address, interfaces_of(adapter.name, 0, before)});
    for (const auto& port : adapter.ports) {
      const Port* later = find_port(after, port_name(port));
      PortUse use{adapter.name,
                  port.number,
                  adapter.pci_address,
                  interfaces_of(adapter.name, port.number, before),
                  port.state == PortState::kActive,
                  later && later->state == PortState::kActive,
                  port.link_layer == kEthernet};
      if (port.ethernet) use.interfaces.push_back(port.ethernet->interface);
      const auto words = is_fresh ? words_sent_between(port, later) : std::nullopt;
      if (words > 0) use.traffic = words < kLeastBusyWords ? Traffic::kIdle : Traffic::kBusy;
      if (words == 0) unmoved.push_back(uses.size());
      uses.push_back(std::move(use));
    }
  }
  // Some drivers' counters never move. So a port whose counter stood still counts as idle only if
  // another port's counter moved.
  if (any_of(uses, [](const PortUse& use) { return use.traffic != Traffic::kUnknown; })) {
    for (const std::size_t index : unmoved) uses[index].traffic = Traffic::kIdle;
  }
  return uses;
}

}  // namespace stepmortem
