// A job's state and the reason for it, as squeue and sacct print them. Text from Slurm is turned
// into these once, so that no other code compares it.
#pragma once

#include "common/base/enum_names.h"

namespace stepmortem {

enum class SlurmState {
  kUnknown,  // Slurm gave no answer, and the record does not show it.
  kOther,    // Slurm gave a state that nothing here depends on, such as STAGE_OUT.
  kPending,
  kConfiguring,
  // holds_nodes() is true from here to kCompleting.
  kRunning,
  kSuspended,
  kStopped,
  kSignaling,
  kResizing,
  kCompleting,
  kRequeued,
  kRequeueFed,
  kRequeueHold,
  kSpecialExit,
  // has_finished() is true from here on.
  kCompleted,
  kFailed,
  kOutOfMemory,
  kCancelled,
  kTimeout,
  kDeadline,
  kPreempted,
  kNodeFail,
  kBootFail
};
constexpr auto names_of(SlurmState /*any*/) {
  return std::array{"",          "OTHER",         "PENDING",      "CONFIGURING",  "RUNNING",
                    "SUSPENDED", "STOPPED",       "SIGNALING",    "RESIZING",     "COMPLETING",
                    "REQUEUED",  "REQUEUE_FED",   "REQUEUE_HOLD", "SPECIAL_EXIT", "COMPLETED",
                    "FAILED",    "OUT_OF_MEMORY", "CANCELLED",    "TIMEOUT",      "DEADLINE",
                    "PREEMPTED", "NODE_FAIL",     "BOOT_FAIL"};
}

// sacct appends who it was, as in "CANCELLED by 1042".
inline SlurmState parse_slurm_state(std::string_view text) {
  return parse_name<SlurmState>(text.substr(0, text.find(' '))).value_or(SlurmState::kOther);
}

// Whether the job has left the queue for good.
constexpr bool has_finished(SlurmState state) {
  return state >= SlurmState::kCompleted;
}

// Whether the job has been started, and some of its processes may still be there.
constexpr bool holds_nodes(SlurmState state) {
  return state >= SlurmState::kRunning && state <= SlurmState::kCompleting;
}

// Whether the state shows how a run ended. Slurm says COMPLETING until the last Epilog is over.
constexpr bool shows_end_of_run(SlurmState state) {
  return state != SlurmState::kRunning && state != SlurmState::kCompleting;
}

enum class SlurmReason { kOther, kNone, kTimeLimit, kNodeDown, kNonZeroExitCode };
constexpr auto names_of(SlurmReason /*any*/) {
  return std::array{"", "None", "TimeLimit", "NodeDown", "NonZeroExitCode"};
}

}  // namespace stepmortem
