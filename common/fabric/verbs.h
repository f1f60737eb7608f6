// Reads a port's state as jobs see it, through libibverbs.
#pragma once

#include <infiniband/verbs.h>

#include <string>

#include "common/base/files.h"
#include "common/fabric/snapshot.h"

namespace stepmortem {

// Verbs and a switch's PortInfo give a link's width in the same code.
std::optional<int> lanes_of(int active_width);

// Leaves the rate empty where the attributes cannot be trusted for it.
void apply_port_attributes(const ibv_port_attr& attributes, Port& port);

// This opens an adapter through libibverbs, which loads every provider into the process for good
// and can block in firmware. Use it inside a Child.
class VerbsDevice {
 public:
  explicit VerbsDevice(const std::string& name);

  // Returns why the adapter could not be opened, or an empty string if it was.
  const std::string& problem() const { return problem_; }
  // Gets all of a port's state with one query. Returns false if there is no verbs device or the
  // query fails.
  bool query_port(Port& port) const;

 private:
  Owned<ibv_context, ibv_close_device> context_;
  std::string problem_;
};

}  // namespace stepmortem
