// Finds the switch at the far end of a port's cable, and reads its counters for that cable.
//
// Only subnet management packets can name the switch, and one with an M_Key ignores them and sends
// a trap for each. So the answer is kept for the boot, and so is a silence.
#pragma once

#include "common/fabric/boot_notes.h"
#include "common/fabric/link_queries.h"

namespace stepmortem {

class OwnSwitch {
 public:
  OwnSwitch(MadPort& mad, const Port& port, const BootNotes& notes);

  // Returns nothing if the far end is not a switch, or may not be the one that was there before.
  // The counters are empty if the switch did not give them now.
  std::optional<SwitchPort> query();
  // This is like query(), but returns a switch that is known without asking it.
  std::optional<SwitchPort> recall();

  // The rest may be used once either has returned a switch with its counters.
  int lid() const { return known_.lid; }
  int port_count() const { return known_.port_count; }
  bool has_key() const { return known_.has_key; }
  // Returns false once the switch has ignored subnet management packets too often.
  bool may_ask() const;
  std::optional<PortInfo> ask_about_port(int number);
  // Returns true if the switch says that it has another LID by now. Counters that were read at the
  // old one are then another switch's, and the next query() identifies it again.
  bool has_lost_its_lid();
  // Returns true if the node's own cable passes every packet, so that a silence has another cause.
  bool link_is_clean();

 private:
  struct Known {
    std::optional<SwitchPort> peer;  // This is empty if the device is another adapter.
    int lid = 0;
    int port_count = 0;
    bool has_key = false;
    std::string link;         // This is the port's link_fingerprint when the device last answered.
    int silences = 0;         // So many questions in a row went unanswered over a sound link.
    std::string silent_link;  // This is the fingerprint at the last of them.

    template <typename Key>
    void keys(Key& key) {
      key("switch", peer);
      key("lid", lid);
      key("port_count", port_count);
      key.if_set("has_key", has_key);
      key("link", link);
      key.if_set("silences", silences);
      key.if_set("silent_link", silent_link);
    }
  };

  bool is_known() const;
  void count_silence();
  bool identify();
  bool save() const;
  Counters query_counters();

  MadPort& mad_;
  const Port& port_;
  const BootNotes& notes_;
  const std::string link_;
  Known known_;
};

}  // namespace stepmortem
