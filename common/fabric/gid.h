// Parses and formats the addresses of InfiniBand and RoCE ports, and of multicast groups.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace stepmortem {

using Gid = std::array<std::uint8_t, 16>;

// Takes every IPv6 spelling: sysfs pads with zeros, and debugfs does not.
std::optional<Gid> parse_gid(std::string_view text);
std::string format_gid(const Gid& gid);
// The GID is the last 16 of the 20 bytes of an IPoIB hardware address.
std::optional<Gid> gid_in_hardware_address(std::string_view address);

// Returns true for fe80::/10, which every interface has, and for 169.254/16, which an interface
// takes when DHCP has failed.
bool is_link_local(const Gid& gid);
bool same_port_guid(const Gid& left, const Gid& right);
// Returns the partition key that is part of an IPoIB group's MGID.
int partition_of(const Gid& group);

}  // namespace stepmortem
