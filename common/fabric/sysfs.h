#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/fabric/snapshot.h"

// Readers of /sys/class/infiniband. Any of them can sit in firmware for a minute.
namespace stepmortem {

// Everything but the ports.
Adapter read_adapter_identity(const std::string& directory);
// Costs the driver one port query for each file.
void read_port_state(const std::string& directory, Port& port);
void read_port_rate(const std::string& directory, Port& port);
// Costs the driver one counter query for each file.
void read_error_counters(const std::string& directory, Port& port);
void read_retry_counters(const std::string& directory, Port& port);
// The index of the default partition in the port's table.
int read_default_partition_index(const std::string& directory);

std::string physical_state_name(int value);

}  // namespace stepmortem
