// Says what each kind of finding means. The health check, the recorder, the archive and the verdict
// all consult the one table in kinds.cpp. The names are public, so none is ever renamed.
#pragma once

#include "common/base/clock.h"
#include "common/base/enum_names.h"

namespace stepmortem {

enum class Severity { kInfo, kWarn, kFail };
constexpr auto names_of(Severity /*any*/) {
  return std::array{"info", "warn", "fail"};
}

enum class Blame { kNode, kFabric, kPeer, kStorage, kSlurm, kApplication, kNone, kUnknown };
constexpr auto names_of(Blame /*any*/) {
  return std::array{"node", "fabric", "peer", "storage", "slurm", "application", "none", "unknown"};
}

// The role says what a finding can do in a job's verdict.
enum class Role {
  kContext,  // It is shown, and decides nothing.
  kFailure,  // One of the job's own processes ended badly.
  kEnd,      // The job was ended from outside.
  kCause,    // It can explain a failure, if its severity is fail.
  kSymptom,  // The job could not reach something, whatever the reason.
  kError,    // The program says why it fails.
  kVictim,   // A rank waited for another, lost it, or was reported dead.
};

// The scope says what is at fault.
enum class Scope {
  kJob,
  kProcess,
  kSlurm,
  kSlurmstepd,
  kMemory,
  kNode,
  kDimm,
  kGpu,
  kAdapter,
  kPort,
  kCable,  // This is one between two switches.
  kIpoibGroup,
  kRoceAddress,
  kFileSystem,
  kStorage,
  kPeer
};

// This says whether the health check may drain a node for a finding of the kind.
enum class Drains {
  kNever,         // Severity= cannot name the kind.
  kAtFail,        // It drains at severity fail. A log's finding gets that only from Severity=.
  kIfConclusive,  // It drains as with kAtFail, but only for a conclusive message from the kernel.
  kOnKernelLine,  // A line in the kernel's log drains, so no user must be able to forge that line.
};

struct Kind {
  std::string_view name;
  // A finding starts with this severity and blame, and whoever makes it may change them.
  Severity severity = Severity::kWarn;
  Blame blame = Blame::kUnknown;
  Role role = Role::kContext;
  Scope scope = Scope::kJob;
  Drains drains = Drains::kNever;
  Duration lasts{};  // It can explain a failure for this long after its last report.
  // Of two findings that nothing else puts in order, the one with the lower number is taken for the
  // cause. So a reboot (100) comes before a task's exit (170) in the same second, and a GPU out of
  // memory (610) before the Python exception that reports it (630).
  int precedence = 1000;
};

// Network transports give up within this time, so a job survived any fault that ended longer ago.
constexpr Duration kRetryTime = std::chrono::minutes(10);
constexpr Duration kUntilReboot = Duration::max();
constexpr Duration kUntilOver = kUntilReboot - Duration(1);

const std::vector<Kind>& all_kinds();
// A kind that the table lacks is a site's own. Its findings' severity and blame say the rest.
const Kind& kind_named(std::string_view name);

inline bool is_site_kind(std::string_view name) {
  return kind_named(name).name.empty();
}

inline bool drains_on_kernel_line(std::string_view name) {
  return kind_named(name).drains == Drains::kOnKernelLine;
}

// This goes by the name's prefix, so that a site's own kinds can be among them.
inline bool is_about_one_process(std::string_view name) {
  return starts_with(name, "process.");
}

// These are the kinds that code makes or singles out. A kind that only rule files make needs no
// name here.
namespace kind {
constexpr std::string_view kMemlock = "verbs.memlock";
constexpr std::string_view kPortDown = "port.down";
constexpr std::string_view kPortMissing = "port.missing";
constexpr std::string_view kPortNoSm = "port.no_sm";
constexpr std::string_view kPortDegraded = "port.degraded";
constexpr std::string_view kPortErrors = "port.errors";
constexpr std::string_view kPortFlapping = "port.flapping";
constexpr std::string_view kPortMtu = "port.mtu";
constexpr std::string_view kNeverActive = "port.never_active";
constexpr std::string_view kPkeyLimited = "port.pkey_limited";
constexpr std::string_view kCounterFull = "port.counter_full";
constexpr std::string_view kBadCable = "cable.bad";
constexpr std::string_view kSwitchIsolated = "switch.isolated";
constexpr std::string_view kNeverAddressed = "roce.never_addressed";
constexpr std::string_view kGidMoved = "roce.gid_moved";
constexpr std::string_view kHcaNoDevice = "hca.no_device";
constexpr std::string_view kNoAddress = "roce.no_address";
constexpr std::string_view kNotJoined = "ipoib.not_joined";
constexpr std::string_view kNoGroup = "ipoib.no_group";
constexpr std::string_view kSmSilent = "sm.silent";
constexpr std::string_view kMadTimeout = "mad.timeout";
constexpr std::string_view kHcaHung = "hca.hung";
constexpr std::string_view kHcaPcie = "hca.pcie";
constexpr std::string_view kHcaNoVerbs = "hca.no_verbs";
constexpr std::string_view kOrphans = "slurm.orphans";
constexpr std::string_view kHcaFatal = "hca.fatal";
constexpr std::string_view kLustreLbug = "lustre.lbug";
constexpr std::string_view kLinkDown = "port.link_down";
constexpr std::string_view kLustreUnhealthy = "lustre.unhealthy";
constexpr std::string_view kLustreEvicted = "lustre.evicted";
constexpr std::string_view kLustreLost = "lustre.connection_lost";
constexpr std::string_view kLnetDown = "lnet.interface_down";
constexpr std::string_view kSegfault = "process.segfault";
constexpr std::string_view kOom = "process.oom";
constexpr std::string_view kKernelPanic = "kernel.panic";
constexpr std::string_view kStepdCrashed = "slurm.stepd_crashed";
constexpr std::string_view kStepdVanished = "slurm.stepd_vanished";
constexpr std::string_view kNodeRebooted = "node.rebooted";
constexpr std::string_view kGpuOom = "gpu.oom";
constexpr std::string_view kAssert = "process.assert";
constexpr std::string_view kUnkillable = "slurm.unkillable";
constexpr std::string_view kQueuePairError = "verbs.queue_pair_error";
constexpr std::string_view kRecordCut = "record.cut";
constexpr std::string_view kJobEnded = "job.ended";
constexpr std::string_view kTaskCrashed = "task.crashed";
constexpr std::string_view kTaskFailed = "task.failed";
constexpr std::string_view kTaskKilled = "task.killed";
constexpr std::string_view kNodeFailure = "slurm.node_failure";
constexpr std::string_view kLaunchFailed = "slurm.launch_failed";
constexpr std::string_view kCannotStart = "process.cannot_start";
constexpr std::string_view kErrorLine = "process.error_line";
constexpr std::string_view kMpiAbort = "mpi.abort";
constexpr std::string_view kRankDied = "mpi.rank_died";
constexpr std::string_view kStorageFull = "storage.full";
constexpr std::string_view kStorageHung = "storage.hung";
}  // namespace kind

}  // namespace stepmortem
