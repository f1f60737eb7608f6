# All that the plugin may use: it depends on nothing but the C and C++ runtimes.
add_library(common_core STATIC
  base/clock.cpp
  base/console.cpp
  base/exit_status.cpp
  base/files.cpp
  base/hostlist.cpp
  base/process.cpp
  base/secrets.cpp
  base/text.cpp
  base/trusted_directory.cpp
  config/config.cpp
  config/folders.cpp
  config/keys.cpp
  config/line.cpp
  config/values.cpp
  events/event_writer.cpp
  events/json_line.cpp
  events/recorder_socket.cpp
  events/step_hold.cpp
  findings/kinds.cpp)
target_precompile_headers(common_core PRIVATE <algorithm> <chrono> <functional> <map> <fmt/format.h>)

add_library(common STATIC
  base/child.cpp
  base/json.cpp
  base/user_rights.cpp
  config/command_line.cpp
  config/slurm_command.cpp
  config/cluster_name.cpp
  events/archive_access.cpp
  events/archive_cluster.cpp
  events/archive_layout.cpp
  events/event.cpp
  events/job_query.cpp
  events/output_pattern.cpp
  events/recorded_step.cpp
  events/removal_mark.cpp
  events/retention.cpp
  events/spool.cpp
  events/spool_clock.cpp
  events/trouble.cpp
  fabric/administrator.cpp
  fabric/boot_notes.cpp
  fabric/cables.cpp
  fabric/counters.cpp
  fabric/ethernet.cpp
  fabric/ethtool.cpp
  fabric/faults.cpp
  fabric/gid.cpp
  fabric/inventory.cpp
  fabric/ipoib.cpp
  fabric/leaf_faults.cpp
  fabric/leaf_watch.cpp
  fabric/link_queries.cpp
  fabric/mad.cpp
  fabric/own_switch.cpp
  fabric/pci_cards.cpp
  fabric/pcie.cpp
  fabric/port_use.cpp
  fabric/probe.cpp
  fabric/probe_pool.cpp
  fabric/snapshot.cpp
  fabric/step_fabric.cpp
  fabric/subnet.cpp
  fabric/sysfs.cpp
  fabric/uplink_faults.cpp
  fabric/uplink_shares.cpp
  fabric/verbs.cpp
  findings/facts.cpp
  findings/finding.cpp
  findings/causal_rank.cpp)
target_link_libraries(common PUBLIC common_core nlohmann_json::nlohmann_json
                      PkgConfig::libibverbs PkgConfig::libibumad PRIVATE CLI11::CLI11)
target_precompile_headers(common PRIVATE <chrono> <set> <fmt/format.h> <nlohmann/json.hpp>)

# Apart, so that the health check does not load libdw and the four libraries behind it.
add_library(common_symbols STATIC
  symbols/folding.cpp
  symbols/frame.cpp
  symbols/module_symbols.cpp)
target_link_libraries(common_symbols PUBLIC common PkgConfig::libdw)
target_precompile_headers(common_symbols REUSE_FROM common)

add_subdirectory(logs)
