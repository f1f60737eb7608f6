#pragma once

#include <string_view>

// The names of finding kinds. They are public, so none is ever renamed.
namespace stepmortem::kind {

constexpr std::string_view kPortDown = "port.down";
constexpr std::string_view kPortMissing = "port.missing";
constexpr std::string_view kPortNoSm = "port.no_sm";
constexpr std::string_view kPortDegraded = "port.degraded";
constexpr std::string_view kPortErrors = "port.errors";
constexpr std::string_view kPortFlapping = "port.flapping";
constexpr std::string_view kNotJoined = "ipoib.not_joined";
constexpr std::string_view kNoGroup = "ipoib.no_group";
constexpr std::string_view kSmSilent = "sm.silent";
constexpr std::string_view kHcaHung = "hca.hung";
constexpr std::string_view kHcaPcie = "hca.pcie";
constexpr std::string_view kOrphans = "slurm.orphans";

// What the health check can report, and so what Severity= can name.
constexpr std::string_view kHealthKinds[] = {kPortDown,   kPortMissing,  kPortNoSm,  kPortDegraded,
                                             kPortErrors, kPortFlapping, kNotJoined, kNoGroup,
                                             kSmSilent,   kHcaHung,      kHcaPcie,   kOrphans};

// Only in job summaries.
constexpr std::string_view kStepdCrashed = "slurm.stepd_crashed";
constexpr std::string_view kStepdVanished = "slurm.stepd_vanished";
constexpr std::string_view kNodeRebooted = "node.rebooted";
constexpr std::string_view kTaskFailed = "task.failed";
constexpr std::string_view kTaskKilled = "task.killed";

}  // namespace stepmortem::kind
