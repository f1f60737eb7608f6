// These functions read /sys/class/infiniband. Any read can block in firmware for a minute.
#pragma once

#include <string>
#include <string_view>

#include "common/fabric/snapshot.h"

namespace stepmortem {

std::string adapters_directory(const std::string& sys_root);
std::string adapter_directory(const std::string& sys_root, std::string_view device);
std::string port_directory(const std::string& sys_root, const Port& port);
std::string interface_directory(const std::string& sys_root, std::string_view interface);

// Returns an empty string if the file is absent or cannot be read.
std::string read_text(const std::string& directory, std::string_view name);
// Adds nothing to `counters` if the file is absent or cannot be read.
void read_counter(const std::string& directory, std::string_view name, Counters& counters);

// Each file that these read costs the driver one port query.
void read_port_state(const std::string& directory, Port& port);
void read_port_rate(const std::string& directory, Port& port);
// Each file that this reads costs the driver one counter query.
void read_error_counters(const std::string& directory, Port& port);
// Reads the hw_counters for retries and, on RoCE, for congestion and damaged packets.
void read_driver_counters(const std::string& directory, Port& port);
// Returns the index of the default partition in the port's P_Key table.
int read_default_partition_index(const std::string& directory);
// Returns nothing if the P_Key table is empty or cannot be read.
std::optional<std::set<int>> read_full_pkeys(const std::string& directory);

// `function` is a PCI function's directory, and `which` is "current" or "max".
std::optional<int> read_pcie_width(const std::string& function, std::string_view which = "current");

std::string physical_state_name(int value);

}  // namespace stepmortem
