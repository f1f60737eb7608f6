#include "healthcheck/learn/follow_cards.h"

namespace stepmortem {
namespace {

// A learned port that has not been found yet.
struct UnmatchedPort {
  std::string key;
  std::string name;  // This is the last name that the port had.
  LearnedPort learned;
};

using CardMatch = bool (*)(const UnmatchedPort&, const Adapter&, const Snapshot&);

bool has_same_name(const UnmatchedPort& port, const Adapter& adapter) {
  return device_of(port.name) == adapter.name;
}

bool has_same_address(const UnmatchedPort& port, const Adapter& adapter) {
  return !adapter.pci_address.empty() && adapter.pci_address == port.learned.pci_address;
}

const Port* same_port_of(const UnmatchedPort& port, const Adapter& adapter,
                         const Snapshot& fabric) {
  return find_port(fabric, port_name(adapter.name, number_of(port.name)));
}

bool works_alike(const UnmatchedPort& port, const Port* other) {
  return other && other->state == PortState::kActive &&
         other->link_layer == port.learned.link_layer;
}

bool is_bonded_or_unbonded(const UnmatchedPort& port, const Adapter& adapter) {
  return port.learned.link_layer == kEthernet &&
         contains(adapter.name, "_bond") != contains(port.name, "_bond");
}

// The GUID is the best match, because a BIOS update can move every card. It must be unique, since
// virtual functions may all have the same GUID, or zeros.
bool by_guid(const UnmatchedPort& port, const Adapter& adapter, const Snapshot& fabric) {
  const std::string& guid = port.learned.node_guid;
  const auto has_it = [&](const Adapter& one) { return one.node_guid == guid; };
  return guid.find_first_not_of("0:") != std::string::npos && has_it(adapter) &&
         std::count_if(fabric.adapters.begin(), fabric.adapters.end(), has_it) == 1;
}

// Two devices can share a function. Software devices, and most captures, have no address.
bool by_name_and_address(const UnmatchedPort& port, const Adapter& adapter,
                         const Snapshot& /*fabric*/) {
  return has_same_name(port, adapter) &&
         (has_same_address(port, adapter) || adapter.pci_address.empty() ||
          port.learned.pci_address.empty());
}

// This matches a renamed device, or a new card in the same slot.
bool by_address(const UnmatchedPort& port, const Adapter& adapter, const Snapshot& fabric) {
  return has_same_address(port, adapter) && adapter.purpose != Purpose::kPlanes &&
         !is_for_guests(adapter, fabric);
}

// This matches a new card in another slot, or a cloud node that has been started on another host.
bool by_name_alone(const UnmatchedPort& port, const Adapter& adapter, const Snapshot& fabric) {
  return has_same_name(port, adapter) && !is_for_guests(adapter, fabric) &&
         works_alike(port, same_port_of(port, adapter, fabric));
}

constexpr CardMatch kMatchesBestFirst[] = {by_guid, by_name_and_address, by_address, by_name_alone};

// Returns true if the port has no device of its own any more, but lives on in this adapter.
bool has_merged_into(const UnmatchedPort& port, const Adapter& adapter, const Snapshot& fabric) {
  const std::string& address = port.learned.pci_address;
  // A RoCE bond takes the place of its functions, and gives it back.
  if (is_bonded_or_unbonded(port, adapter)) {
    return works_alike(port, same_port_of(port, adapter, fabric)) &&
           (address.empty() || adapter.pci_address.empty() ||
            pci_slot(address) == pci_slot(adapter.pci_address));
  }
  // Release 0.1.0 saved no GUID, and learned the planes of an smi device as ports. That device
  // exists only after somebody has added it in this boot.
  return has_same_address(port, adapter) && !has_same_name(port, adapter) &&
         port.learned.node_guid.empty();
}

class CardFollower {
 public:
  CardFollower(const Config& config, const Snapshot& fabric, SavedState& saved)
      : config_(config), fabric_(fabric), saved_(saved) {
    for (auto& [key, learned] : std::exchange(saved.ports, {}))
      unmatched_.push_back({key, learned.former_name.empty() ? key : learned.former_name, learned});
  }

  void follow() {
    for (const CardMatch matches : kMatchesBestFirst) {
      erase_if(unmatched_, [&](const UnmatchedPort& port) { return find_by(matches, port); });
    }
    for (auto& port : unmatched_) keep_as_lost(std::move(port));
  }

 private:
  bool find_by(CardMatch matches, const UnmatchedPort& port) {
    for (const auto& adapter : fabric_.adapters) {
      const auto name = port_name(adapter.name, number_of(port.name));
      if (saved_.ports.count(name) > 0 || !matches(port, adapter, fabric_)) continue;
      if (adapter.purpose != Purpose::kFabric) return true;
      // The admin ignores this port, and a new name must not bring it back.
      if (name != port.name && is_ignored(config_, port.name)) return true;
      const bool lacks_port = adapter.reading == Reading::kDone && !is_ignored(config_, name) &&
                              !same_port_of(port, adapter, fabric_);
      if (lacks_port && !has_same_name(port, adapter)) continue;
      store_as(name, port, adapter);
      return true;
    }
    return false;
  }

  void store_as(const std::string& name, const UnmatchedPort& port, const Adapter& adapter) {
    LearnedPort& learned = saved_.ports[name] = port.learned;
    learned.former_name.clear();
    if (!adapter.pci_address.empty() && !has_same_address(port, adapter)) {
      const bool drain_names_it = !learned.former_address.empty() &&
                                  contains(saved_.history.held_reason, learned.former_address);
      if (!drain_names_it) learned.former_address = learned.pci_address;
      learned.pci_address = adapter.pci_address;
    }
    if (name == port.key) return;
    // Otherwise one card's counters would be compared with another's.
    saved_.readings.erase(name);
    saved_.readings.erase(port.key);
  }

  void keep_as_lost(UnmatchedPort port) {
    const auto has_it = [&](const Adapter& one) { return has_merged_into(port, one, fabric_); };
    if (any_of(fabric_.adapters, has_it)) return;
    const bool name_is_taken =
        find_adapter(fabric_, device_of(port.name)) || saved_.ports.count(port.name) > 0;
    if (!name_is_taken) {
      port.learned.former_name.clear();
      saved_.ports.emplace(port.name, std::move(port.learned));
    } else if (!port.learned.pci_address.empty() && !is_ignored(config_, port.name)) {
      const auto key = port_name(port.learned.pci_address, number_of(port.name));
      port.learned.former_name = port.name;
      saved_.ports.emplace(key, std::move(port.learned));
    }
  }

  const Config& config_;
  const Snapshot& fabric_;
  SavedState& saved_;
  std::vector<UnmatchedPort> unmatched_;
};

}  // namespace

void follow_cards(const Config& config, const Snapshot& fabric, SavedState& saved) {
  CardFollower(config, fabric, saved).follow();
}

}  // namespace stepmortem
