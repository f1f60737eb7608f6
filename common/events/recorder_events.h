// The events that the recorder, or a reader of the spool, adds to a step's record. Each struct's
// keys() is both its writer and its reader.
#pragma once

#include "common/base/process.h"
#include "common/events/command_events.h"
#include "common/events/envelope.h"
#include "common/events/plugin_events.h"
#include "common/events/slurm_state.h"
#include "common/findings/finding.h"
#include "common/symbols/frame.h"

namespace stepmortem::event {

using Fabric = FabricOf<Snapshot>;
using Crash = CrashOf<std::string, std::map<std::string, std::string>>;
using CrashStack = CrashStackOf<Stack, NoKeys>;  // No command needs the modules.

struct CrashThreads {
  static constexpr std::string_view kType = "crash.threads";

  std::string problem;
  int pid = 0, tid = 0;
  std::vector<ThreadStack> threads;
  std::string abort_message;

  template <typename Key>
  void keys(Key& key) {
    key.if_set("problem", problem);
    key("pid", pid);
    key("tid", tid);
    key.if_set("threads", threads);
    key.if_set("abort_message", abort_message);
  }
};

struct TaskStack {
  static constexpr std::string_view kType = "task.stack";

  std::string id;
  ThreadStack stack;
  std::string overwritten;  // The unwinder answers with this, and TaskCrash stores it.

  template <typename Key>
  void keys(Key& key) {
    key.if_set("id", id);
    key.if_set("overwritten", overwritten);
    stack.keys(key);
  }
};

struct TaskCrash {
  static constexpr std::string_view kType = "task.crash";

  int pid = 0, tid = 0;
  int task = 0;  // The pid of the Slurm task that it descends from.
  int signal = 0;
  std::optional<int> rank;
  std::string process;
  std::string why_no_stack;
  std::string stack;  // The id of its TaskStack.
  std::optional<int> code;
  std::optional<int> job_pid;  // Its pid in the job's own pid namespace.
  std::optional<Duration> at;
  bool stack_overflow = false;
  std::optional<std::int64_t> stack_limit;  // In bytes, after an overflow.
  std::string overwritten;  // This library was written to after the process had loaded it.

  template <typename Key>
  void keys(Key& key) {
    key("pid", pid);
    key("tid", tid);
    key("task", task);
    key("signal", signal);
    key("rank", rank);
    key("process", process);
    key.if_set("problem", why_no_stack);
    key.if_set("stack", stack);
    key("code", code);
    key("job_pid", job_pid);
    key.if_set("stack_overflow", stack_overflow);
    key("stack_limit", stack_limit);
    key.if_set("overwritten", overwritten);
    key("at_us", at);
  }
};

struct StepSignal {
  static constexpr std::string_view kType = "step.signal";

  int signal = 0;
  std::optional<Duration> at;

  template <typename Key>
  void keys(Key& key) {
    key("signal", signal);
    key("at_us", at);
  }
};

struct StepStuck {
  static constexpr std::string_view kType = "step.stuck";

  std::vector<WaitingProcess> processes;
  std::optional<std::int64_t> timeout_seconds;

  template <typename Key>
  void keys(Key& key) {
    key("processes", processes);
    key("timeout_s", timeout_seconds);
  }
};

struct StepNote {
  static constexpr std::string_view kType = "step.note";

  std::string text;
  std::size_t crashes_left_out = 0;

  template <typename Key>
  void keys(Key& key) {
    key("text", text);
    key.if_set("crashes_left_out", crashes_left_out);
  }
};

// The ranks that mpirun or torchrun started on this node. Slurm knows nothing about them.
struct StepRanks {
  static constexpr std::string_view kType = "step.ranks";
  std::string ranks;  // A list such as "4-7".

  template <typename Key>
  void keys(Key& key) {
    key("ranks", ranks);
  }
};

// The output files of a step that failed. If both are one file, only stderr_path is set.
struct StepOutput {
  static constexpr std::string_view kType = "step.output";
  std::string stderr_path, stdout_path;
  std::string problem;            // Why slurmstepd could not open one.
  bool is_users_mistake = false;  // Whether the user caused that problem.

  template <typename Key>
  void keys(Key& key) {
    key.if_set("stderr", stderr_path);
    key.if_set("stdout", stdout_path);
    key.if_set("problem", problem);
    key.if_set("users_mistake", is_users_mistake);
  }
};

// One of a job's nodes that Slurm has taken out of service, as sinfo reports it.
struct NodeOutOfService {
  std::string node, state, reason;
  std::int64_t since_seconds = 0;

  template <typename Key>
  void keys(Key& key) {
    key("node", node);
    key("state", state);
    key("reason", reason);
    key("since", since_seconds);
  }
};

// A job's state as squeue reports it. If the envelope has no step, the command asked for it, and
// not the recorder.
struct JobState {
  static constexpr std::string_view kType = "job.state";
  SlurmState state() const { return parse_slurm_state(state_name); }
  SlurmReason reason() const {
    return parse_name<SlurmReason>(reason_name).value_or(SlurmReason::kOther);
  }

  // These are kept as Slurm wrote them, because a later Slurm may have names that we lack.
  std::string state_name, reason_name;
  std::optional<std::int64_t> end_seconds, start_seconds, uid;
  std::optional<int> restarts;
  std::string name, nodes;
  std::vector<NodeOutOfService> nodes_out;
  std::optional<std::int64_t> submit_seconds;

  template <typename Key>
  void keys(Key& key) {
    key("state", state_name);
    key("reason", reason_name);
    key("end_time", end_seconds);
    key("start_time", start_seconds);
    key("submit_time", submit_seconds);
    key("uid", uid);
    key("restarts", restarts);
    key.if_set("job_name", name);
    key.if_set("job_nodes", nodes);
    key.if_set("nodes_out", nodes_out);
  }
};

// The command read the job's events from the archive at this time, when more may still have been on
// their way.
struct ArchiveRead : NoKeys {
  static constexpr std::string_view kType = "archive.read";
};

enum class CutBy { kOther, kSpoolSize, kSpoolAge, kArchiveSize, kArchiveAge };
constexpr auto names_of(CutBy /*any*/) {
  return std::array{"", "SpoolMaxSize", "SpoolMaxAge", "ArchiveMaxSize", "ArchiveMaxAge"};
}

// Retention has removed some of the job's records. A record is the events of one step on one node.
struct JobCut {
  static constexpr std::string_view kType = "job.cut";

  bool is_of_archive() const { return by == CutBy::kArchiveSize || by == CutBy::kArchiveAge; }

  CutBy by = CutBy::kOther;
  std::optional<std::int64_t> uid;
  std::uint64_t records = 0;
  bool had_trouble = false;

  template <typename Key>
  void keys(Key& key) {
    key("by", by);
    key("uid", uid);
    key("records", records);
    key("had_trouble", had_trouble);
  }
};

enum class LogSource { kOther, kNode, kLustre, kStderr, kPanic, kStdout };
constexpr auto names_of(LogSource /*any*/) {
  return std::array{"", "node", "lustre", "stderr", "panic", "stdout"};
}

constexpr bool is_job_output(LogSource source) {
  return source == LogSource::kStderr || source == LogSource::kStdout;
}

// Findings from a log. The health check also writes one for each step that a kernel panic ended.
struct Log {
  static constexpr std::string_view kType = "log";

  LogSource source = LogSource::kOther;
  std::vector<Finding> findings;
  std::vector<std::string> notices;
  // These are set if other jobs wrote to the same output file. They give those jobs' ids, and the
  // kinds of the messages that were left out because any of the jobs may have written them.
  std::string shared_with;
  std::set<std::string> kinds_left_out;
  // These two are only for the output of a job. `path` is set for a file that the script itself
  // has sent a command's output to.
  std::vector<std::string> last_lines;
  std::string path;

  template <typename Key>
  void keys(Key& key) {
    key.if_set("shared_with", shared_with);
    key.if_set("kinds_left_out", kinds_left_out);
    key("source", source);
    key("findings", findings);
    key("notices", notices);
    key.if_set("last_lines", last_lines);
    key.if_set("path", path);
  }
};

// The faults that the node shows while a step is still running. The command makes this event when
// it reads the spool, and it is never stored.
struct StepSoFar {
  static constexpr std::string_view kType = "step.so_far";
  std::vector<Finding> probed, logged;

  template <typename Key>
  void keys(Key& key) {
    key("probed", probed);
    key("logged", logged);
  }
};

enum class Change {
  kOther,
  kDown,
  kActive,
  kFatal,
  kCarrierLost,
  kCarrierBack,
  kLid,
  kPkey,
  kSm,
  kReregister
};
constexpr auto names_of(Change /*any*/) {
  return std::array{"other",        "down",       "active",      "fatal",     "carrier_lost",
                    "carrier_back", "lid_change", "pkey_change", "sm_change", "reregister"};
}

struct PortEvent {
  static constexpr std::string_view kType = "port.event";

  bool stops_traffic() const {
    return change == Change::kDown || change == Change::kFatal || change == Change::kCarrierLost;
  }

  std::string object;
  Change change = Change::kOther;
  std::optional<Duration> at;

  template <typename Key>
  void keys(Key& key) {
    key("object", object);
    key("change", change);
    key("at_us", at);
  }
};

struct QueuePair {
  std::string state, device;
  std::string module;  // The kernel module that owns it, if no process does.
  std::optional<std::uint32_t> number, remote_number, port, pid;

  template <typename Key>
  void keys(Key& key) {
    key("state", state);
    key("device", device);
    key.if_set("module", module);
    key("number", number);
    key("remote_number", remote_number);
    key("port", port);
    key("pid", pid);
  }
};

// The queue pairs that are in the error state.
struct QueuePairs {
  static constexpr std::string_view kType = "queue_pairs";

  std::uint64_t count = 0;
  std::vector<QueuePair> listed;

  template <typename Key>
  void keys(Key& key) {
    key("count", count);
    key("queue_pairs", listed);
  }
};

// What this node read of its switches' uplinks as a step ended.
struct Cables {
  static constexpr std::string_view kType = "cables";

  std::vector<Leaf> leaves;

  template <typename Key>
  void keys(Key& key) {
    key("leaves", leaves);
  }
};

struct RecordEnd : NoKeys {
  static constexpr std::string_view kType = "record.end";
};

struct RecordCut {
  static constexpr std::string_view kType = "record.cut";

  bool damaged = false;  // If this is false, the writer failed to write an event.
  bool rebooted = false;

  template <typename Key>
  void keys(Key& key) {
    key.if_set("damaged", damaged);
    key.if_set("rebooted", rebooted);
  }
};

struct StepVanished {
  static constexpr std::string_view kType = "step.vanished";

  bool seen = false;  // The recorder saw it happen.
  bool rebooted = false;
  std::optional<Duration> booted_at;  // When the node's present boot began.

  template <typename Key>
  void keys(Key& key) {
    key.if_set("seen", seen);
    key("booted_us", booted_at);
    key.if_set("rebooted", rebooted);
  }
};

// In the archive, this one event replaces all of a job's steps on a node that saw no trouble.
struct NodeClean {
  static constexpr std::string_view kType = "node.clean";

  std::string steps, unwatched;  // These are lists of steps, in hostlist notation.
  std::optional<Duration> last_seen;
  std::optional<std::int64_t> uid;
  std::string ranks;                   // As in StepRanks.
  std::set<std::string> switch_guids;  // The node's ports were on these switches.

  template <typename Key>
  void keys(Key& key) {
    key("steps", steps);
    key.if_set("unwatched", unwatched);
    key("last_us", last_seen);
    key.if_set("ranks", ranks);
    key.if_set("switch_guids", switch_guids);
    key("uid", uid);
  }
};

}  // namespace stepmortem::event
