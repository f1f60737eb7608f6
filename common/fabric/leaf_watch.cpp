#include "common/fabric/leaf_watch.h"

#include "common/base/json.h"
#include "common/fabric/counters.h"
#include "common/fabric/uplink_faults.h"
#include "common/fabric/uplink_shares.h"

namespace stepmortem {
namespace {

// A silent neighbour has an M_Key, or the packet was dropped, as management packets are by a busy
// switch. Subnet managers give a key to all switches or to none. So once the leaf and another
// switch have answered without one, a few silences are taken for drops.
constexpr int kMostSilentNeighbours = 4;

std::string leaf_note(const std::string& port) {
  return port + ".leaf";
}

LeafMap load_map(const std::string& port, const BootNotes& notes) {
  return read_json<LeafMap>(parse_object(notes.read(leaf_note(port))));
}

bool save_map(const std::string& port, const LeafMap& map, const BootNotes& notes) {
  return notes.write(leaf_note(port), to_line(to_json(map)));
}

class LeafWatch {
 public:
  LeafWatch(const Config& config, MadPort& mad, const Port& port, OwnSwitch& own_switch,
            const BootNotes& notes, const LeafSurvey& survey, Deadline deadline)
      : config_(config),
        mad_(mad),
        port_(port),
        leaf_(*port.peer),
        own_switch_(own_switch),
        notes_(notes),
        survey_(survey),
        deadline_(deadline),
        map_(load_map(port_name(port), notes)) {}

  Leaf run() {
    prepare_map();
    look_at_each([&](const LeafPort& port) {
      return port.neighbour == Neighbour::kNotAsked && may_meet_neighbours();
    });
    for (const auto& nodes : survey_.nodes_of_steps)
      share_.own.merge(share_for_step(map_, leaf_.port, nodes));
    if (survey_.nodes_of_steps.empty()) {
      share_ = share_for_turn(map_, leaf_.port);
      ++map_.turns;
    }
    look_at_each([&](const LeafPort& port) {
      return share_.own.count(port.number) + share_.others.count(port.number) > 0;
    });
    look_at_each([](const LeafPort& port) {
      return port.uplink && (port.uplink->condition || uptime() <= port.uplink->watched_until);
    });
    judge_rates();
    const Uplinks state = find_state();
    save_map(port_name(port_), map_, notes_);
    return report(state);
  }

 private:
  void prepare_map() {
    if (map_.guid != leaf_.guid) {
      map_ = {leaf_.guid};
      for (int number = 1; number <= own_switch_.port_count(); ++number)
        map_.ports.push_back({number});
    }
    // If the leaf has restarted, each of its links has dropped, and none through its cable's fault.
    const auto drops = link_downed_of(port_);
    const bool may_have_restarted = std::exchange(map_.own_link_drops, drops) != drops;
    // What was last read at the old LID may have been another switch's.
    const bool has_new_lid = std::exchange(map_.lid, own_switch_.lid()) != own_switch_.lid();
    for (auto& port : map_.ports) {
      if (!port.uplink) continue;
      if (may_have_restarted || has_new_lid) port.uplink->near.reset();
      if (may_have_restarted) port.uplink->far.reset();
      if (uptime() > port.uplink->watched_until) port.uplink->incident.reset();
    }
  }

  // Uplinks are usually on the last ports, and matter most if the work is cut short.
  template <typename Test>
  void look_at_each(const Test& test) {
    for (auto next = map_.ports.rbegin(); next != map_.ports.rend(); ++next) {
      LeafPort& port = *next;
      if (!has_given_up_ && !deadline_.passed() && seen_.count(port.number) == 0 && test(port))
        look_at(port);
    }
  }

  Route route_through(const LeafPort& port, Tries tries = Tries::kTwo) const {
    return {{port_.number, port.number}, tries};
  }

  void look_at(LeafPort& port) {
    if (port.neighbour == Neighbour::kHost && !port.name.empty()) {
      // One Get shows that the same host is still there. A silent one is not asked again until its
      // link has been down.
      const auto name = query_description(mad_, route_through(port));
      if (name == port.name) return;
      port = {port.number, name ? Neighbour::kNotAsked : Neighbour::kHost};
    }
    const auto info = own_switch_.ask_about_port(port.number);
    has_given_up_ = !info;
    if (!info) return;
    seen_[port.number] = info->state;
    const bool is_new =
        port.neighbour == Neighbour::kNotAsked || port.neighbour == Neighbour::kNone;
    if (info->state == PortState::kDown) {
      if (!port.uplink && port.neighbour != Neighbour::kSilent)
        port = {port.number, Neighbour::kNone};
    } else if (is_new || (port.uplink && port.uplink->state == PortState::kDown)) {
      meet_neighbour(port);
    }
    if (port.uplink) read_uplink(port, *info);
  }

  bool has_uplinks() const {
    return any_of(map_.ports, [](const LeafPort& port) { return port.uplink.has_value(); });
  }

  bool may_meet_neighbours() const {
    const auto silent = std::count_if(map_.ports.begin(), map_.ports.end(), [](auto& port) {
      return port.neighbour == Neighbour::kSilent;
    });
    return silent < (own_switch_.has_key() || !has_uplinks() ? 1 : kMostSilentNeighbours);
  }

  void meet_neighbour(LeafPort& port) {
    const bool is_first_contact = !port.uplink;
    if (is_first_contact && !may_meet_neighbours()) return;
    const LeafPort before = port;
    // The silence is noted first, so that a probe that is killed while it waits does not ask again.
    if (is_first_contact) port.neighbour = Neighbour::kSilent;
    if (is_first_contact && !save_map(port_name(port_), map_, notes_)) return;
    const auto node =
        query_node(mad_, route_through(port, is_first_contact ? Tries::kOne : Tries::kTwo));
    if (!node && is_first_contact && own_switch_.link_is_clean()) return;
    port = before;
    if (node) take_neighbour(port, *node);
  }

  // Leaves the port as it was unless the neighbour answers every question.
  bool take_neighbour(LeafPort& port, const NodeInfo& node) {
    const auto name = query_description(mad_, route_through(port));
    if (name && !node.is_switch) port = {port.number, Neighbour::kHost, *name};
    const auto management_port =
        name && node.is_switch ? query_port(mad_, route_through(port), 0) : std::nullopt;
    if (!management_port) return false;
    if (!port.uplink || port.uplink->far_guid != node.guid ||
        port.uplink->far_port != node.entry_port) {
      port.uplink = Uplink{node.guid, node.entry_port};
    }
    port.neighbour = Neighbour::kSwitch;
    port.name = *name;
    port.uplink->far_model = node.model;
    if (std::exchange(port.uplink->far_lid, management_port->lid) != management_port->lid)
      port.uplink->far.reset();
    return true;
  }

  void read_uplink(LeafPort& port, const PortInfo& info) {
    Uplink& uplink = *port.uplink;
    const Duration now = uptime();
    const auto read_before = std::exchange(uplink.read_at, now);
    const bool was_down = std::exchange(uplink.state, info.state) == PortState::kDown;
    if (info.state == PortState::kDown) {
      if (!was_down) uplink.condition = UplinkFault{"the link is down", read_before, now};
      return;
    }
    if (was_down && uplink.condition) {
      uplink.condition->seen = "the link went down, and is up again";
      add_incident(port, *std::exchange(uplink.condition, std::nullopt));
      uplink.near = uplink.far = std::nullopt;
    }
    if (std::tie(uplink.lanes, uplink.rate_gbps) != std::tie(info.lanes, info.rate_gbps))
      rate_changed_since_[port.number] = read_before;
    uplink.lanes = info.lanes;
    uplink.rate_gbps = info.rate_gbps;
    if (info.state == PortState::kActive) read_counters(port, read_before);
  }

  void read_counters(LeafPort& port, std::optional<Duration> read_before) {
    auto near = query_error_counters(mad_, own_switch_.lid(), port.number);
    auto far = query_error_counters(mad_, port.uplink->far_lid, port.uplink->far_port);
    const Duration now = uptime();
    // Another switch may have been given either LID, or the cable may lead elsewhere by now.
    const bool near_has_risen = !rise_since(port.uplink->near, near, now, config_).empty();
    if (near_has_risen && own_switch_.has_lost_its_lid()) near.clear();
    const bool far_is_in_doubt =
        near_has_risen || far.empty() || !rise_since(port.uplink->far, far, now, config_).empty();
    const auto node = far_is_in_doubt ? query_node(mad_, route_through(port)) : std::nullopt;
    if (node && take_neighbour(port, *node) && !port.uplink->far)
      far = query_error_counters(mad_, port.uplink->far_lid, port.uplink->far_port);
    if (!port.uplink) return;

    Uplink& uplink = *port.uplink;
    UplinkFault fault{"", std::nullopt, now};
    fault.near_rose =
        take_counters(uplink.near, near, {leaf_.guid, leaf_.name, port.number}, fault);
    fault.far_rose =
        take_counters(uplink.far, far, {uplink.far_guid, port.name, uplink.far_port}, fault);
    if (fault.seen.empty() && far.empty() && !node && loses_packets(port))
      fault = {"the link is up, but packets over it get no answer", read_before, now};
    if (!fault.seen.empty()) add_incident(port, std::move(fault));
  }

  // Returns what has risen too fast at one end, and describes it in `fault`.
  Counters take_counters(std::optional<Baseline>& baseline, const Counters& counters,
                         const SwitchPort& end, UplinkFault& fault) const {
    if (counters.empty()) return {};
    Counters rose = rise_since(baseline, counters, fault.until, config_);
    if (baseline && !rose.empty()) {
      fault.since = std::min(fault.since.value_or(baseline->at), baseline->at);
      fault.seen += format("{}{} at {} in {}", fault.seen.empty() ? "" : "; ", describe_rises(rose),
                           describe(end), format_duration(fault.until - baseline->at));
    }
    // A step's readings always move the baseline, so that they tell its errors from earlier ones.
    if (!rose.empty() || !survey_.nodes_of_steps.empty() ||
        has_run_out(baseline, counters, fault.until))
      baseline = baseline_of(counters, fault.until);
    return rose;
  }

  // A far switch whose management processor is busy is silent on all its cables, and forwards all
  // the same. So the silence counts against this cable only if that switch answers some other way.
  bool loses_packets(const LeafPort& port) {
    const auto answers_there = [&](const LeafPort& other) {
      return other.number != port.number && other.uplink &&
             other.uplink->far_guid == port.uplink->far_guid &&
             other.uplink->state == PortState::kActive && !deadline_.passed() &&
             query_node(mad_, route_through(other));
    };
    return any_of(map_.ports, answers_there) && !query_node(mad_, route_through(port)) &&
           own_switch_.link_is_clean();
  }

  // An uplink of the rotation may not have been read for hours, so what it shows may be long over.
  // It is then only watched for a while, and reported if the trouble goes on.
  void add_incident(LeafPort& port, UplinkFault fault) const {
    constexpr Duration kWatchedFor = std::chrono::minutes(10);
    Uplink& uplink = *port.uplink;
    const bool is_in_rotation = share_.others.count(port.number) > 0 && !uplink.incident;
    const Duration arose = is_in_rotation ? fault.since.value_or(fault.until) : fault.until;
    const bool is_recent = arose + config_.flap_window >= fault.until;
    uplink.watched_until = is_recent ? arose + config_.flap_window : fault.until + kWatchedFor;
    if (is_recent) uplink.incident = std::move(fault);
  }

  void judge_rates() {
    const auto is_newly_slow = [&](const LeafPort& port) {
      return port.uplink && !port.uplink->condition &&
             !describe_if_slow(*port.uplink, map_).empty();
    };
    if (rate_changed_since_.empty()) return;
    // The others may have been slowed too, on purpose, since they were last read.
    if (any_of(map_.ports, is_newly_slow))
      look_at_each([](const LeafPort& port) { return port.uplink.has_value(); });
    for (auto& port : map_.ports) {
      if (!port.uplink || port.uplink->state == PortState::kDown) continue;
      auto& condition = port.uplink->condition;
      const auto slow = describe_if_slow(*port.uplink, map_);
      if (slow.empty()) {
        condition.reset();
      } else if (!condition || condition->seen != slow) {
        condition = UplinkFault{slow, rate_changed_since_[port.number], uptime()};
      }
    }
  }

  bool saw_uplink(PortState state) const {
    return any_of(map_.ports, [&](const LeafPort& port) {
      const auto seen = seen_.find(port.number);
      return port.uplink && seen != seen_.end() && seen->second == state;
    });
  }

  // Returns true if this run has seen that no port of the leaf can lead to another switch.
  bool saw_no_way_out() const {
    return all_of(map_.ports, [&](const LeafPort& port) {
      const auto seen = seen_.find(port.number);
      return port.neighbour == Neighbour::kHost ||
             (seen != seen_.end() && seen->second == PortState::kDown);
    });
  }

  Uplinks find_state() {
    const auto none_is_active = [&] { return !saw_uplink(PortState::kActive); };
    if (saw_uplink(PortState::kDown)) {
      look_at_each([&](const LeafPort& port) { return port.uplink && none_is_active(); });
      // A port that had a host may have been given to an uplink since.
      look_at_each([&](const LeafPort& port) {
        return none_is_active() && (port.neighbour != Neighbour::kHost || !map_.was_cut_off);
      });
    }
    const auto is_unknown = [](const LeafPort& port) {
      return port.neighbour == Neighbour::kNotAsked || port.neighbour == Neighbour::kSilent;
    };
    if (!has_uplinks()) return any_of(map_.ports, is_unknown) ? Uplinks::kUnknown : Uplinks::kNone;
    map_.was_cut_off = saw_no_way_out();
    if (map_.was_cut_off) return Uplinks::kAllDown;
    return none_is_active() ? Uplinks::kUnknown : Uplinks::kSomeActive;
  }

  Leaf report(Uplinks state) const {
    Leaf leaf{port_name(port_), {leaf_.guid, leaf_.name, leaf_.port}, state};
    std::set<std::string> far_switches;
    for (const auto& port : map_.ports) {
      if (!port.uplink) continue;
      ++leaf.uplinks;
      if (seen_.count(port.number) > 0) leaf.uplinks_read.insert(port.number);
      far_switches.insert(port.uplink->far_guid);
      if (auto cable = as_bad_cable(leaf_, port)) leaf.bad_cables.push_back(std::move(*cable));
    }
    leaf.far_switches = static_cast<int>(far_switches.size());
    return leaf;
  }

  const Config& config_;
  MadPort& mad_;
  const Port& port_;
  const SwitchPort& leaf_;
  OwnSwitch& own_switch_;
  const BootNotes& notes_;
  const LeafSurvey& survey_;
  const Deadline deadline_;
  LeafMap map_;
  Share share_;
  std::map<int, PortState> seen_;  // The leaf has told us of these ports in this run.
  std::map<int, std::optional<Duration>> rate_changed_since_;
  bool has_given_up_ = !own_switch_.may_ask();  // The leaf did not answer.
};

}  // namespace

Leaf watch_leaf(const Config& config, MadPort& mad, const Port& port, OwnSwitch& own_switch,
                const BootNotes& notes, const LeafSurvey& survey, Deadline deadline) {
  return LeafWatch(config, mad, port, own_switch, notes, survey, deadline).run();
}

std::vector<BadCable> forget_bad_cables(const std::string& port, const SwitchPort& leaf,
                                        const BootNotes& notes) {
  LeafMap map = load_map(port, notes);
  std::vector<BadCable> forgotten;
  for (auto& its_port : map.ports) {
    if (auto cable = as_bad_cable(leaf, its_port)) forgotten.push_back(std::move(*cable));
    // Errors that this node has not read yet would otherwise bring a cable back.
    if (its_port.uplink) its_port = {its_port.number};
  }
  if (map.ports.empty() || !save_map(port, map, notes)) return {};
  return forgotten;
}

}  // namespace stepmortem
