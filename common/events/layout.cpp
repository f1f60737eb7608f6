#include "common/events/layout.h"

#include <cerrno>

#include "common/base/checksum.h"
#include "common/base/text.h"
#include "common/base/trusted_directory.h"

namespace stepmortem {
namespace {

Result<void> create_job_file(const Config& config, const StepId& step, EventWriter& writer) {
  const auto directory = job_directory(config, step.job);
  if (auto made = make_private_directory(jobs_directory(config)); !made) return made;
  if (auto made = make_private_directory(directory); !made) return made;
  return writer.create_file(step_file_path(config, step, writer.origin().writer));
}

}  // namespace

std::string jobs_directory(const Config& config) {
  return config.spool_dir + "/jobs";
}

std::string job_directory(const Config& config, std::uint32_t job) {
  return format("{}/{}", jobs_directory(config), job);
}

std::string step_file_path(const Config& config, const StepId& step, std::string_view writer) {
  return format("{}/{}.{}.jsonl", job_directory(config, step.job), step.step, writer);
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

std::string latest_snapshot_path(const Config& config) {
  return format("{}/{}.json", config.run_dir, fabric_state_name(config, "fabric"));
}

std::string fabric_state_name(const Config& config, std::string_view what) {
  if (reads_live_devices(config)) return format("{}.{}", what, config.node);
  return format("{}.{}.{:08x}", what, config.node, checksum(config.sys_root));
}

Result<void> create_event_file(const Config& config, EventWriter& writer) {
  if (auto made = make_trusted_directory(config.spool_dir); !made) return made;
  if (const auto& step = writer.origin().step) {
    auto created = create_job_file(config, *step, writer);
    // Retention may have removed the job's directory while it was still empty.
    if (!created && created.error().code == ENOENT) return create_job_file(config, *step, writer);
    return created;
  }
  const auto directory = node_events_directory(config);
  if (auto made = make_private_directory(directory); !made) return made;
  return writer.create_file(format("{}/{}.jsonl", directory, writer.origin().writer));
}

}  // namespace stepmortem
