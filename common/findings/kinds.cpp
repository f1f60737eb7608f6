#include "common/findings/kinds.h"

namespace stepmortem {

const std::vector<Kind>& all_kinds() {
  constexpr auto kInfo = Severity::kInfo, kWarn = Severity::kWarn, kFail = Severity::kFail;
  constexpr auto kContext = Role::kContext, kFailure = Role::kFailure, kEnd = Role::kEnd,
                 kCause = Role::kCause, kSymptom = Role::kSymptom, kError = Role::kError,
                 kVictim = Role::kVictim;
  constexpr auto kNever = Drains::kNever, kAtFail = Drains::kAtFail,
                 kIfConclusive = Drains::kIfConclusive, kOnKernelLine = Drains::kOnKernelLine;
  constexpr Duration kInstant{};
  // The columns are those of struct Kind. The order of the rows means nothing.
  static const std::vector<Kind> kinds = {
      // These say how a job's own processes ended.
      {"node.rebooted", kFail, Blame::kNode, kFailure, Scope::kNode, kNever, kInstant, 100},
      {"slurm.node_failure", kFail, Blame::kNode, kFailure, Scope::kSlurm, kNever, kInstant, 110},
      {"slurm.stepd_crashed", kFail, Blame::kSlurm, kFailure, Scope::kSlurmstepd, kNever, kInstant,
       120},
      {"slurm.stepd_vanished", kFail, Blame::kSlurm, kFailure, Scope::kSlurmstepd, kNever, kInstant,
       130},
      {"slurm.launch_failed", kFail, Blame::kSlurm, kFailure, Scope::kSlurm, kNever, kInstant, 140},
      {"process.oom", kFail, Blame::kApplication, kFailure, Scope::kMemory, kAtFail, kRetryTime,
       150},
      {"task.crashed", kFail, Blame::kApplication, kFailure, Scope::kProcess, kNever, kInstant,
       160},
      {"task.failed", kFail, Blame::kApplication, kFailure, Scope::kProcess, kNever, kInstant, 170},
      {"slurm.unkillable", kFail, Blame::kNode, kFailure, Scope::kProcess, kNever, kInstant, 180},
      {"job.ended", kInfo, Blame::kNone, kEnd, Scope::kJob, kNever, kInstant, 190},
      {"task.killed", kWarn, Blame::kUnknown, kEnd, Scope::kProcess, kNever, kInstant, 200},
      // These can make a job fail.
      {"kernel.panic", kFail, Blame::kNode, kCause, Scope::kNode, kAtFail, kUntilOver, 300},
      {"lustre.lbug", kFail, Blame::kNode, kCause, Scope::kNode, kOnKernelLine, kUntilReboot, 310},
      {"hca.fatal", kFail, Blame::kNode, kCause, Scope::kAdapter, kOnKernelLine, kUntilOver, 320},
      {"hca.hung", kFail, Blame::kNode, kCause, Scope::kAdapter, kAtFail, kUntilOver, 330},
      {"port.down", kFail, Blame::kNode, kCause, Scope::kPort, kAtFail, kUntilOver, 340},
      {"port.missing", kFail, Blame::kNode, kCause, Scope::kPort, kAtFail, kUntilOver, 350},
      {"port.no_sm", kFail, Blame::kFabric, kCause, Scope::kPort, kAtFail, kUntilOver, 360},
      {"switch.isolated", kFail, Blame::kFabric, kCause, Scope::kCable, kAtFail, kUntilOver, 365},
      {"port.link_down", kWarn, Blame::kNode, kCause, Scope::kPort, kAtFail, kUntilOver, 370},
      {"ipoib.not_joined", kFail, Blame::kFabric, kCause, Scope::kIpoibGroup, kAtFail, kUntilOver,
       380},
      {"ipoib.no_group", kFail, Blame::kFabric, kCause, Scope::kIpoibGroup, kAtFail, kUntilOver,
       390},
      {"ipoib.join_failed", kWarn, Blame::kFabric, kCause, Scope::kIpoibGroup, kAtFail, kRetryTime,
       400},
      {"roce.no_address", kFail, Blame::kNode, kCause, Scope::kRoceAddress, kAtFail, kUntilOver,
       410},
      {"verbs.memlock", kFail, Blame::kNode, kCause, Scope::kMemory, kAtFail, kRetryTime, 420},
      {"gpu.fault", kFail, Blame::kNode, kCause, Scope::kGpu, kIfConclusive, kUntilReboot, 430},
      {"node.memory_error", kFail, Blame::kNode, kCause, Scope::kDimm, kIfConclusive, kRetryTime,
       440},
      {"storage.full", kFail, Blame::kStorage, kCause, Scope::kStorage, kNever, kRetryTime, 450},
      {"storage.io_error", kFail, Blame::kStorage, kCause, Scope::kStorage, kIfConclusive,
       kRetryTime, 460},
      {"storage.hung", kFail, Blame::kStorage, kCause, Scope::kStorage, kNever, kRetryTime, 470},
      {"slurm.comm_error", kFail, Blame::kSlurm, kCause, Scope::kSlurm, kNever, kRetryTime, 480},
      // A program says these as it fails.
      {"process.cannot_start", kFail, Blame::kApplication, kError, Scope::kProcess, kNever,
       kInstant, 600},
      {"licence.unavailable", kFail, Blame::kUnknown, kError, Scope::kJob, kNever, kInstant, 602},
      {"storage.mount_failed", kFail, Blame::kUnknown, kError, Scope::kJob, kNever, kInstant, 604},
      {"container.failed", kFail, Blame::kUnknown, kError, Scope::kJob, kNever, kInstant, 606},
      {"slurm.request_refused", kFail, Blame::kApplication, kError, Scope::kJob, kNever, kInstant,
       608},
      {"gpu.oom", kFail, Blame::kApplication, kError, Scope::kGpu, kNever, kInstant, 610},
      {"gpu.program_error", kFail, Blame::kApplication, kError, Scope::kGpu, kIfConclusive,
       kRetryTime, 620},
      {"verbs.call_failed", kFail, Blame::kUnknown, kError, Scope::kJob, kNever, kInstant, 625},
      {"process.exception", kFail, Blame::kApplication, kError, Scope::kProcess, kNever, kInstant,
       630},
      {"process.assert", kFail, Blame::kApplication, kError, Scope::kProcess, kNever, kInstant,
       640},
      {"mpi.init_failed", kFail, Blame::kUnknown, kError, Scope::kJob, kNever, kInstant, 650},
      {"mpi.abort", kFail, Blame::kApplication, kError, Scope::kJob, kNever, kInstant, 660},
      {"process.segfault", kFail, Blame::kApplication, kError, Scope::kProcess, kAtFail, kInstant,
       670},
      {"process.error_line", kInfo, Blame::kUnknown, kContext, Scope::kProcess, kNever},
      // The other ranks and the launcher say these afterwards.
      {"collective.timeout", kFail, Blame::kUnknown, kVictim, Scope::kJob, kNever},
      {"collective.peer_lost", kFail, Blame::kUnknown, kVictim, Scope::kJob, kNever},
      {"mpi.rank_died", kFail, Blame::kApplication, kVictim, Scope::kJob, kNever},
      // These are complaints about another machine.
      {"lustre.connection_lost", kWarn, Blame::kStorage, kSymptom, Scope::kFileSystem, kAtFail,
       kUntilOver},
      {"lustre.evicted", kFail, Blame::kUnknown, kSymptom, Scope::kFileSystem, kAtFail, kRetryTime},
      {"lnet.peer_timeout", kWarn, Blame::kPeer, kSymptom, Scope::kFileSystem, kAtFail, kRetryTime},
      {"gpfs.rdma_error", kWarn, Blame::kPeer, kSymptom, Scope::kPeer, kAtFail, kRetryTime},
      {"gpfs.expel", kFail, Blame::kPeer, kSymptom, Scope::kPeer, kAtFail, kRetryTime},
      {"verbs.completion_error", kFail, Blame::kUnknown, kSymptom, Scope::kPeer, kAtFail,
       kRetryTime},
      // These are shown with a job, and decide nothing.
      {"port.degraded", kWarn, Blame::kNode, kContext, Scope::kPort, kAtFail},
      {"port.errors", kWarn, Blame::kNode, kContext, Scope::kPort, kAtFail},
      {"port.flapping", kFail, Blame::kNode, kContext, Scope::kPort, kAtFail},
      {"port.mtu", kWarn, Blame::kNode, kContext, Scope::kPort, kAtFail},
      {"port.never_active", kWarn, Blame::kNode, kContext, Scope::kPort, kAtFail},
      {"port.pkey_limited", kWarn, Blame::kNode, kContext, Scope::kPort, kAtFail},
      {"port.counter_full", kWarn, Blame::kNode, kContext, Scope::kPort, kAtFail},
      {"roce.never_addressed", kWarn, Blame::kNode, kContext, Scope::kRoceAddress, kAtFail},
      {"roce.gid_moved", kWarn, Blame::kNode, kContext, Scope::kRoceAddress, kAtFail},
      {"hca.no_device", kWarn, Blame::kNode, kContext, Scope::kAdapter, kAtFail},
      {"cable.bad", kWarn, Blame::kFabric, kContext, Scope::kCable, kNever},
      {"sm.silent", kWarn, Blame::kFabric, kContext, Scope::kIpoibGroup, kAtFail},
      {"mad.timeout", kWarn, Blame::kFabric, kContext, Scope::kPort, kAtFail},
      {"ipoib.tx_timeout", kWarn, Blame::kUnknown, kContext, Scope::kPort, kAtFail},
      {"hca.pcie", kWarn, Blame::kNode, kContext, Scope::kAdapter, kAtFail},
      {"hca.module", kWarn, Blame::kNode, kContext, Scope::kAdapter, kAtFail},
      {"hca.no_verbs", kWarn, Blame::kNode, kContext, Scope::kAdapter, kAtFail},
      {"verbs.queue_pair_error", kWarn, Blame::kUnknown, kContext, Scope::kPeer, kNever},
      {"lustre.unhealthy", kWarn, Blame::kNode, kContext, Scope::kFileSystem, kAtFail},
      {"lnet.interface_down", kWarn, Blame::kNode, kContext, Scope::kFileSystem, kAtFail},
      {"kernel.hung_task", kWarn, Blame::kNode, kContext, Scope::kNode, kAtFail},
      {"slurm.orphans", kFail, Blame::kSlurm, kContext, Scope::kSlurmstepd, kAtFail},
      {"slurm.daemon_error", kWarn, Blame::kSlurm, kContext, Scope::kSlurm, kNever},
      {"sm.error", kWarn, Blame::kFabric, kContext, Scope::kPort, kNever},
      {"gpu.fabric_manager", kFail, Blame::kNode, kContext, Scope::kNode, kNever},
      {"record.cut", kWarn, Blame::kUnknown, kContext, Scope::kJob, kNever},
  };
  return kinds;
}

const Kind& kind_named(std::string_view name) {
  static constexpr Kind kOther{"",           Severity::kWarn, Blame::kUnknown, Role::kCause,
                               Scope::kNode, Drains::kAtFail, kRetryTime};
  const Kind* found = first_of(all_kinds(), [&](const Kind& kind) { return kind.name == name; });
  return found ? *found : kOther;
}

}  // namespace stepmortem
