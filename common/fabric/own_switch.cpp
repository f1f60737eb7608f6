#include "common/fabric/own_switch.h"

#include "common/base/json.h"
#include "common/fabric/counters.h"

namespace stepmortem {
namespace {

// A switch that has answered had no M_Key then, and may only be busy.
constexpr int kMostSilences = 3;
// No link has this fingerprint.
constexpr const char* kMustBeIdentified = "none";

std::string switch_note(const Port& port) {
  return port_name(port) + ".switch";
}

// The fingerprint changes when the cable has been out, or the subnet manager has given out new
// LIDs.
std::string link_fingerprint(const Port& port) {
  return format("{} {} {}", port.lid.value_or(0), port.sm_lid.value_or(0), link_downed_of(port));
}

}  // namespace

OwnSwitch::OwnSwitch(MadPort& mad, const Port& port, const BootNotes& notes)
    : mad_(mad), port_(port), notes_(notes), link_(link_fingerprint(port)) {
  const auto noted = notes.read(switch_note(port));
  known_ = read_json<Known>(parse_object(noted));
  if (!noted.empty() && known_.link.empty()) known_.silences = kMostSilences;
}

bool OwnSwitch::save() const {
  return notes_.write(switch_note(port_), to_line(to_json(known_)));
}

// A cable that is plugged in again may lead to another switch, or may have been the cause.
bool OwnSwitch::may_ask() const {
  const bool has_answered = !known_.link.empty();
  return has_answered ? known_.silences < kMostSilences || known_.silent_link != link_
                      : known_.silences == 0;
}

void OwnSwitch::count_silence() {
  ++known_.silences;
  known_.silent_link = link_;
}

Counters OwnSwitch::query_counters() {
  return known_.peer ? query_error_counters(mad_, known_.lid, known_.peer->port) : Counters();
}

bool OwnSwitch::link_is_clean() {
  return known_.peer && answers_without_loss(mad_, known_.lid, known_.peer->port);
}

bool OwnSwitch::identify() {
  if (!may_ask()) return false;
  // The silence is noted first. Otherwise a probe that is killed while it waits, or that cannot
  // write notes, would ask in every run.
  count_silence();
  if (!save()) return false;
  const auto node = query_node(mad_, {{port_.number}, Tries::kOne});
  if (!node) return false;
  // The device has no M_Key, so it is worth asking again should one of the next answers get lost.
  Known found;
  found.link = kMustBeIdentified;
  if (node->is_switch) {
    const Route route{{port_.number}};
    const auto name = query_description(mad_, route);
    const auto management_port = name ? query_port(mad_, route, 0) : std::nullopt;
    if (management_port) {
      found = {SwitchPort{node->guid, *name, node->entry_port}, management_port->lid,
               node->port_count, management_port->has_key, link_};
    }
  } else {
    found.link = link_;
  }
  known_ = std::move(found);
  if (known_.peer) known_.peer->counters = query_counters();
  save();
  return known_.link == link_;
}

std::optional<PortInfo> OwnSwitch::ask_about_port(int number) {
  if (!may_ask()) return std::nullopt;
  const auto info = query_port(mad_, {{port_.number}}, number);
  if (info && std::exchange(known_.silences, 0) > 0) save();
  if (!info && link_is_clean()) {
    count_silence();
    save();
  }
  return info;
}

bool OwnSwitch::has_lost_its_lid() {
  const auto management_port = ask_about_port(0);
  if (!management_port || management_port->lid == known_.lid) return false;
  known_.link = kMustBeIdentified;
  save();
  return true;
}

// A note without the number of ports was left by an earlier release in this boot.
bool OwnSwitch::is_known() const {
  return known_.link == link_ && (!known_.peer || known_.port_count > 0);
}

std::optional<SwitchPort> OwnSwitch::recall() {
  return is_known() ? known_.peer : query();
}

std::optional<SwitchPort> OwnSwitch::query() {
  if (!is_known()) return identify() ? known_.peer : std::nullopt;
  if (!known_.peer) return std::nullopt;
  SwitchPort peer = *known_.peer;
  peer.counters = query_counters();
  if (peer.counters.empty() || peer.counters == known_.peer->counters) return peer;
  // Changed counters could be those of another switch that has been given this LID.
  if (has_lost_its_lid()) return identify() ? known_.peer : std::nullopt;
  known_.peer = peer;
  save();
  return peer;
}

}  // namespace stepmortem
