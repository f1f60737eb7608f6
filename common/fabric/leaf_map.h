// What one port of a node has learned about its leaf switch in this boot. The times are uptimes.
#pragma once

#include "common/fabric/snapshot.h"

namespace stepmortem {

// One thing that is or was wrong with an uplink.
struct UplinkFault {
  std::string seen;
  std::optional<Duration> since;  // It arose between these two times.
  Duration until{};
  Counters near_rose, far_rose;

  template <typename Key>
  void keys(Key& key) {
    key("seen", seen);
    key("since_us", since);
    key("until_us", until);
    key.if_set("near_rose", near_rose);
    key.if_set("far_rose", far_rose);
  }
};

// The counters of one end of a cable, with which the next reading is compared. Those that are zero
// are left out.
struct Baseline {
  Duration at{};
  Counters counters;

  template <typename Key>
  void keys(Key& key) {
    key("at_us", at);
    key.if_set("counters", counters);
  }
};

struct Uplink {
  std::string far_guid;
  int far_port = 0, far_lid = 0, far_model = 0;
  std::optional<Baseline> near, far;

  std::optional<Duration> read_at;
  PortState state = PortState::kUnknown;
  int lanes = 0;
  double rate_gbps = 0;

  // The link is down, or slow. This ends when a reading shows otherwise.
  std::optional<UplinkFault> condition;
  // It has had errors, lost packets or been down.
  std::optional<UplinkFault> incident;
  // Until this time, every run reads the uplink and reports its incident.
  Duration watched_until{};

  template <typename Key>
  void keys(Key& key) {
    key("far_guid", far_guid);
    key("far_port", far_port);
    key("far_lid", far_lid);
    key("far_model", far_model);
    key("near", near);
    key("far", far);
    key("read_us", read_at);
    key("state", state);
    key("lanes", lanes);
    key("rate_gbps", rate_gbps);
    key("condition", condition);
    key("incident", incident);
    key.if_set("watched_until_us", watched_until);
  }
};

// kSilent did not answer when it was first asked. It may have an M_Key, so it is not asked again.
enum class Neighbour { kNotAsked, kNone, kHost, kSwitch, kSilent };
constexpr auto names_of(Neighbour /*any*/) {
  return std::array{"not_asked", "none", "host", "switch", "silent"};
}

struct LeafPort {
  int number = 0;
  Neighbour neighbour = Neighbour::kNotAsked;
  std::string name;  // This is the neighbour's node description.
  std::optional<Uplink> uplink;

  template <typename Key>
  void keys(Key& key) {
    key("port", number);
    key("is", neighbour);
    key.if_set("name", name);
    key("uplink", uplink);
  }
};

struct LeafMap {
  std::string guid;
  std::vector<LeafPort> ports;
  int lid = 0;  // The counters of the near ends were read at this LID.
  unsigned turns = 0;
  std::int64_t own_link_drops = 0;
  bool was_cut_off = false;  // All uplinks were down at the last reading.

  template <typename Key>
  void keys(Key& key) {
    key("guid", guid);
    key("ports", ports);
    key("lid", lid);
    key("turns", turns);
    key.if_set("own_link_drops", own_link_drops);
    key.if_set("was_cut_off", was_cut_off);
  }
};

}  // namespace stepmortem
