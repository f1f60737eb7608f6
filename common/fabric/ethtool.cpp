#include "common/fabric/ethtool.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cstring>

#include "common/base/files.h"
#include "common/base/ranges.h"

namespace stepmortem {
namespace {

// mlx5 has some thousands of statistics, most of them for its queues.
constexpr std::size_t kMostStatistics = 32768;

bool ask_driver(const UniqueFd& socket, const std::string& interface, void* command) {
  ifreq request{};
  interface.copy(request.ifr_name, sizeof request.ifr_name - 1);
  request.ifr_data = static_cast<char*>(command);
  return ioctl(socket.get(), SIOCETHTOOL, &request) == 0;
}

}  // namespace

Counters read_ethtool_statistics(const std::string& interface,
                                 const std::vector<std::string_view>& wanted) {
  const UniqueFd socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ethtool_drvinfo driver{ETHTOOL_GDRVINFO};
  if (!ask_driver(socket, interface, &driver) || driver.n_stats > kMostStatistics) return {};

  // The kernel writes as many entries as there are at that moment, and an admin may add queues.
  const Owned<void, std::free> name_buffer(
      std::calloc(1, sizeof(ethtool_gstrings) + kMostStatistics * ETH_GSTRING_LEN));
  const Owned<void, std::free> value_buffer(
      std::calloc(1, sizeof(ethtool_stats) + kMostStatistics * sizeof(std::uint64_t)));
  auto* names = static_cast<ethtool_gstrings*>(name_buffer.get());
  auto* values = static_cast<ethtool_stats*>(value_buffer.get());
  if (!names || !values) return {};
  names->cmd = ETHTOOL_GSTRINGS;
  names->string_set = ETH_SS_STATS;
  values->cmd = ETHTOOL_GSTATS;
  if (!ask_driver(socket, interface, names) || !ask_driver(socket, interface, values) ||
      names->len != values->n_stats) {
    return {};
  }

  Counters counters;
  for (std::size_t index = 0; index < names->len; ++index) {
    const auto* text = reinterpret_cast<const char*>(names->data) + index * ETH_GSTRING_LEN;
    const std::string_view name(text, strnlen(text, ETH_GSTRING_LEN));
    if (has(wanted, name)) counters.emplace(name, static_cast<std::int64_t>(values->data[index]));
  }
  return counters;
}

}  // namespace stepmortem
