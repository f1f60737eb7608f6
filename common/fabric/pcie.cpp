#include "common/fabric/pcie.h"

#include <algorithm>
#include <filesystem>

#include "common/base/text.h"
#include "common/fabric/sysfs.h"

namespace stepmortem {
namespace {

constexpr int kMostPcieSwitches = 8;

std::optional<PcieLink> read_link_end(const std::string& device, std::string_view which) {
  const auto speed_text = read_text(device, format("{}_link_speed", which));
  const auto speed = parse_quantity(speed_text);
  if (!speed) return std::nullopt;
  const auto lanes = read_pcie_width(device, which);
  if (!lanes) return std::nullopt;
  return PcieLink{speed->value, *lanes};
}

PcieLink lesser_of(const PcieLink& one, const PcieLink& other) {
  return {std::min(one.gigatransfers, other.gigatransfers), std::min(one.lanes, other.lanes)};
}

// Returns what the two ends of a link allow. `device` is the end further from the processor. A
// virtual machine may hide the other.
std::optional<PcieLink> read_link_above(const std::string& device, std::string_view which) {
  const auto lower = read_link_end(device, which);
  if (!lower) return std::nullopt;
  return lesser_of(*lower, read_link_end(device + "/..", which).value_or(*lower));
}

double bandwidth_of(const PcieLink& link) {
  return link.gigatransfers * link.lanes;
}

// A switch shows as two bridges, a downstream port inside its upstream port, so each link begins
// two directories above the one before.
std::optional<PcieBottleneck> find_bottleneck(std::string device, PcieLink narrowest) {
  std::optional<PcieBottleneck> found;
  for (int level = 0; level < kMostPcieSwitches; ++level) {
    device += "/../..";
    const auto link = read_link_above(device, "current");
    if (!link) break;
    if (bandwidth_of(*link) >= bandwidth_of(narrowest)) continue;
    narrowest = *link;
    const auto possible = read_link_above(device, "max");
    // A link that was built this narrow is no fault, and no link below it holds anything back.
    found.reset();
    if (!possible || bandwidth_of(*link) >= bandwidth_of(*possible)) continue;
    std::error_code unnamed;
    found = {std::filesystem::canonical(device, unnamed).filename(), *link, *possible};
  }
  return found;
}

}  // namespace

void read_pcie_links(const std::string& function, Adapter& adapter) {
  adapter.pcie = read_link_end(function, "current");
  if (!adapter.pcie) return;
  const auto own = read_link_end(function, "max");
  const auto slot = read_link_end(function + "/..", "max");
  if (own && slot) adapter.pcie_possible = lesser_of(*own, *slot);
  adapter.pcie_bottleneck = find_bottleneck(function, *adapter.pcie);
}

}  // namespace stepmortem
