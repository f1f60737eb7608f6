// What a node knows of the fabric beyond its own ports: its leaf switches, and their cables to
// other switches.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/base/enum_names.h"

namespace stepmortem {

using Counters = std::map<std::string, std::int64_t>;

struct SwitchPort {
  std::string guid;
  std::string name;
  int port = 0;
  Counters counters;

  template <typename Key>
  void keys(Key& key) {
    key("guid", guid);
    key("name", name);
    key("port", port);
    key("counters", counters);
  }
};

// A switch is always stored under the key "switch", by which `bundle --redact` finds its name.
struct CableEnd : SwitchPort {
  template <typename Key>
  void keys(Key& key) {
    key("switch", static_cast<SwitchPort&>(*this));
  }
};

// A cable between two switches that has errors, is slower than its fellows, or went down.
struct BadCable {
  // The counters of each end hold what rose too fast there.
  CableEnd near, far;
  std::string seen;
  // The latest fault arose between these wall times. `since` is empty if the cable was like this
  // when it was first read.
  std::optional<Duration> since;
  Duration until{};
  // The cable loses packets, or has lost those that were on their way. A slow one does neither.
  bool loses_packets = false;
  bool is_down = false;
  // The recorder sets this if the times show whether the fault arose while a step ran.
  std::optional<bool> during_step;

  template <typename Key>
  void keys(Key& key) {
    key("near", near);
    key("far", far);
    key("seen", seen);
    key("since_us", since);
    key("until_us", until);
    key.if_set("loses_packets", loses_packets);
    key.if_set("is_down", is_down);
    key("during_step", during_step);
  }
};

enum class Uplinks { kUnknown, kNone, kSomeActive, kAllDown };
constexpr auto names_of(Uplinks /*any*/) {
  return std::array{"unknown", "none", "some_active", "all_down"};
}

// The switch at the far end of one of the node's ports. Its uplinks are its cables to other
// switches.
struct Leaf {
  std::string port;  // This is the node's port, such as "mlx5_0:1".
  SwitchPort peer;
  Uplinks state = Uplinks::kUnknown;
  int uplinks = 0;
  std::set<int> uplinks_read;          // The uplinks on these ports were read this time.
  int far_switches = 0;                // The uplinks lead to so many different switches.
  bool reaches_administrator = false;  // This is asked only if all uplinks are down.
  std::vector<BadCable> bad_cables;

  template <typename Key>
  void keys(Key& key) {
    key("port", port);
    key("switch", peer);
    key("state", state);
    key("uplinks", uplinks);
    key("uplinks_read", uplinks_read);
    key("far_switches", far_switches);
    key.if_set("reaches_administrator", reaches_administrator);
    key.if_set("bad_cables", bad_cables);
  }
};

// Returns the switch's name, or its GUID if it has none.
std::string switch_name(const SwitchPort& end);
// Returns a text such as "leaf3 port 12".
std::string describe(const SwitchPort& end);
bool same_switch_port(const std::optional<SwitchPort>& left,
                      const std::optional<SwitchPort>& right);

// Returns both ends in an order that does not depend on the side from which the cable was seen.
std::vector<CableEnd> ends_of(const BadCable& cable);
// Returns a text that is the same for all reports of one cable, and for no other cable.
std::string cable_id(const BadCable& cable);
// Returns a text such as "leaf3 port 33 to spine1 port 3".
std::string describe(const BadCable& cable);

}  // namespace stepmortem
