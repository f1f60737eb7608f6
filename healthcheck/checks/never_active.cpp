// Finds ports that were never seen active on this node, and yet seem meant to be.
#include "common/fabric/faults.h"
#include "healthcheck/checks/checks.h"

namespace stepmortem {
namespace {

// With fewer like cards than this, one that is cabled says little about the others.
constexpr std::size_t kCardsOfARailedNode = 4;

// A card with two ports may have a PCI function for each.
std::string card_of(const Adapter& adapter) {
  return adapter.pci_address.empty() ? adapter.name : std::string(pci_slot(adapter.pci_address));
}

std::string place_on_card(const Adapter& adapter, const Port& port) {
  return port_name(adapter.pci_address.substr(pci_slot(adapter.pci_address).size()), port.number);
}

// Cards of one model may serve two networks. But an Ethernet port is compared with InfiniBand ones
// if it has no working fellow, since its card may be in the wrong mode.
std::vector<std::pair<const Adapter*, const Port*>> like_ports(const CheckInput& input,
                                                               const Adapter& adapter,
                                                               const Port& port) {
  auto ports = ports_in_use(input.config, input.seen.fabric);
  erase_if(ports, [&](const auto& other) { return other.first->board != adapter.board; });
  const auto is_unlike = [&](const auto& other) {
    return other.second->link_layer != port.link_layer;
  };
  const auto is_working_fellow = [&](const auto& other) {
    return !is_unlike(other) && other.second->state == PortState::kActive;
  };
  if (port.link_layer != kEthernet || any_of(ports, is_working_fellow)) erase_if(ports, is_unlike);
  return ports;
}

// Sites cable like cards alike. So second ports that are unused on all of them are no sign, and
// neither is one half of the cards.
std::string compare_with_like_cards(const CheckInput& input, const Adapter& adapter,
                                    const Port& port) {
  if (adapter.board.empty()) return "";
  const auto place = place_on_card(adapter, port);
  std::map<std::string, std::set<std::string>> active_places;
  bool is_first_place = true, any_is_active = false;
  for (const auto& [its_adapter, other] : like_ports(input, adapter, port)) {
    const auto its_place = place_on_card(*its_adapter, *other);
    auto& places = active_places[card_of(*its_adapter)];
    if (other->state == PortState::kActive) places.insert(its_place);
    any_is_active = any_is_active || !places.empty();
    is_first_place = is_first_place && place <= its_place;
  }
  const std::size_t cards = active_places.size();
  if (!any_is_active && is_first_place && cards >= kCardsOfARailedNode)
    return format("the node has {} like cards, and none has a link", cards);
  const std::size_t own = active_places[card_of(adapter)].size();
  std::size_t better = 0;
  for (const auto& [card, places] : active_places)
    better += places.size() > own && places.count(place) > 0;
  const bool is_lost_rail = own == 0 && better > 0 && cards >= kCardsOfARailedNode;
  if (better * 2 == cards || (better * 2 < cards && !is_lost_rail)) return "";
  return format("that port is ACTIVE on {} of {} like cards", better, cards);
}

// Returns what shows that the port is meant to work, or an empty string.
std::string find_sign_of_use(const CheckInput& input, const Adapter& adapter, const Port& port) {
  const Snapshot& fabric = input.seen.fabric;
  if (port.state != PortState::kDown && port.link_layer == kInfiniBand) {
    const auto works = [](const Port* other) {
      return other->state == PortState::kActive && other->link_layer == kInfiniBand;
    };
    return any_of(all_ports(fabric), works) ? "its link is up, and other ports are ACTIVE" : "";
  }
  if (has_lid(port)) return format("it still has LID {}", *port.lid);
  if (const auto interface = addressed_interface(fabric, port).value_or(""); !interface.empty())
    return format("{} has an address", interface);
  return compare_with_like_cards(input, adapter, port);
}

}  // namespace

void check_never_active(const CheckInput& input, std::vector<Finding>& findings) {
  const auto expected = expected_ports(input);
  for (const auto& [adapter, port] : ports_in_use(input.config, input.seen.fabric)) {
    const auto name = port_name(*port);
    const auto is_about_it = [&](const Finding& finding) { return finding.object == name; };
    if (expected.count(name) > 0 || any_of(findings, is_about_it)) continue;
    auto finding = judge_link(*port, std::nullopt);
    const auto sign = finding ? find_sign_of_use(input, *adapter, *port) : "";
    if (sign.empty()) continue;
    advise_on_link_layer(input, *adapter, *port, *finding);
    finding->kind = kind::kNeverActive;
    finding->severity = Severity::kWarn;
    finding->blame = Blame::kNode;
    finding->detail = format("{}; it was never seen ACTIVE, but {}", describe_state(*port), sign);
    finding->next += format(" If it is unused, set Port={} Ignore.", name);
    findings.push_back(std::move(*finding));
  }
}

}  // namespace stepmortem
