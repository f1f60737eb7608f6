#include "common/config/folders.h"

#include <unistd.h>

#include "common/base/checksum.h"
#include "common/base/files.h"
#include "common/base/trusted_directory.h"

namespace stepmortem {
namespace {

Result<std::string> if_writable(Result<std::string> folder) {
  if (folder && access(folder->c_str(), W_OK) != 0) return errno_error("write to", *folder);
  return folder;
}

}  // namespace

std::string jobs_directory(const Config& config) {
  return config.spool_dir + "/jobs";
}

std::string job_directory(const Config& config, std::uint32_t job) {
  return format("{}/{}", jobs_directory(config), job);
}

std::string removal_mark_path(const Config& config, std::uint32_t job) {
  return job_directory(config, job) + "/removed";
}

std::string node_events_directory(const Config& config) {
  return config.spool_dir + "/node";
}

std::string state_directory(const Config& config) {
  return config.spool_dir + "/state";
}

std::string open_steps_directory(const Config& config) {
  return format("{}/steps.{}", config.run_dir, config.node);
}

std::string recorder_socket_path(const Config& config) {
  return config.run_dir + "/recorder.sock";
}

std::string recorder_status_path(const Config& config) {
  return config.run_dir + "/recorder.json";
}

std::string query_socket_path(const Config& config) {
  return config.run_dir + "/queries.sock";
}

std::string health_report_path(const Config& config) {
  return format("{}/{}.json", config.run_dir, fabric_state_name(config, "report"));
}

std::string latest_snapshot_path(const Config& config) {
  return format("{}/{}.json", config.run_dir, fabric_state_name(config, "fabric"));
}

std::string learned_ports_path(const Config& config) {
  return format("{}/{}.json", config.run_dir, fabric_state_name(config, "ports"));
}

std::string archived_ports_path(const Config& config) {
  return format("{}/{}.json", config.run_dir, fabric_state_name(config, "archived-ports"));
}

std::string fabric_state_name(const Config& config, std::string_view what) {
  if (reads_live_devices(config)) return format("{}.{}", what, config.node);
  return format("{}.{}.{:08x}", what, config.node, checksum(config.sys_root));
}

Result<std::string> make_run_folder(const Config& config) {
  if (auto made = make_trusted_directory(config.run_dir); !made) return made.error();
  return config.run_dir;
}

Result<std::string> make_state_folder(const Config& config) {
  if (auto made = make_trusted_directory(config.spool_dir); !made) return made.error();
  if (auto made = make_private_directory(state_directory(config)); !made) return made.error();
  return state_directory(config);
}

Result<std::string> find_writable_state_folder(const Config& config) {
  auto first = if_writable(make_run_folder(config));
  if (first) return first;
  auto second = if_writable(make_state_folder(config));
  return second ? second : first;
}

}  // namespace stepmortem
