// The events that the plugin writes. Each struct's keys() is both its writer and its reader.
//
// The crash handler cannot allocate, and the plugin has no JSON library. So some events are
// templates, which the plugin fills with a string_view for a text, or with a function that writes
// the value to its JsonLine. recorder_events.h has the forms that readers use.
#pragma once

#include <variant>

#include "common/fabric/snapshot.h"

namespace stepmortem::event {

// The part of step.start that differs from node to node.
struct Slurmstepd {
  std::optional<int> pid;
  int session = 0;
  int node_index = 0;

  template <typename Key>
  void keys(Key& key) {
    key("pid", pid);
    key("session", session);
    key.if_set("node_index", node_index);
  }
};

struct StepStart {
  static constexpr std::string_view kType = "step.start";

  Slurmstepd slurmstepd;
  std::optional<std::int64_t> uid, gid;
  std::string user, program, job_name;
  bool in_batch_job = false;
  std::string gpus;  // Slurm's numbers of the GPUs that the step has on this node, such as "0,3".
  std::optional<std::int64_t> array_job, array_task, het_job, het_offset;
  std::optional<int> node_count, task_count;
  std::string job_nodes, node_list;
  std::string slurm, kernel, machine, stepmortem;                 // These are versions.
  std::optional<std::map<std::string, std::string>> environment;  // The fabric's variables.
  bool environment_cut = false;

  template <typename Key>
  void keys(Key& key) {
    slurmstepd.keys(key);
    key("uid", uid);
    key("gid", gid);
    key.if_set("user", user);
    key.if_set("program", program);
    key.if_set("job_name", job_name);
    key.if_set("in_batch_job", in_batch_job);
    key.if_set("gpus", gpus);
    key("array_job", array_job);
    key("array_task", array_task);
    key("het_job", het_job);
    key("het_offset", het_offset);
    key("node_count", node_count);
    key("task_count", task_count);
    key.if_set("job_nodes", job_nodes);
    key.if_set("node_list", node_list);
    key.if_set("slurm", slurm);
    key.if_set("kernel", kernel);
    key.if_set("machine", machine);
    key.if_set("stepmortem", stepmortem);
    key("environment", environment);
    key.if_set("environment_cut", environment_cut);
  }
};

// The values of --stepmortem.
constexpr std::string_view kModeOn = "on";
constexpr std::string_view kModeQuiet = "quiet";
constexpr std::string_view kModeOff = "off";

struct StepLaunch {
  static constexpr std::string_view kType = "step.launch";
  using Limit = std::variant<std::int64_t, std::string>;  // Bytes, or "unlimited".

  std::string mode;
  bool expects_recorder = false;
  std::optional<std::map<std::string, Limit>> limits;
  std::string cgroup;

  template <typename Key>
  void keys(Key& key) {
    key("mode", mode);
    key("recorder", expects_recorder);
    key("limits", limits);
    key.if_set("cgroup", cgroup);
  }
};

struct TaskStart {
  static constexpr std::string_view kType = "task.start";

  std::optional<int> rank, pid;
  std::optional<std::int64_t> start_ticks;

  template <typename Key>
  void keys(Key& key) {
    key("rank", rank);
    key("pid", pid);
    key("start_ticks", start_ticks);
  }
};

struct TaskExit {
  static constexpr std::string_view kType = "task.exit";

  std::optional<int> rank, pid, wait_status;
  int oom_kills = 0;  // The step's count on this node, at the time of this exit.

  template <typename Key>
  void keys(Key& key) {
    key("rank", rank);
    key("pid", pid);
    key("status", wait_status);
    key.if_set("oom_kills", oom_kills);
  }
};

struct StepEnd {
  static constexpr std::string_view kType = "step.end";

  bool failed = false;
  bool exit_hook_skipped = false;
  bool no_task = false;           // slurmstepd gave up before it forked a task.
  bool before_user_init = false;  // It gave up before user_init, as when it cannot open the output.

  template <typename Key>
  void keys(Key& key) {
    key("failed", failed);
    key.if_set("exit_hook_skipped", exit_hook_skipped);
    key.if_set("no_task", no_task);
    key.if_set("before_user_init", before_user_init);
  }
};

// A snapshot of the fabric. Both the plugin and the recorder write these.
template <typename SnapshotValue>
struct FabricOf {
  static constexpr std::string_view kType = "fabric";

  SnapshotValue snapshot;
  SnapshotTime at = SnapshotTime::kBefore;
  bool is_late = false;
  bool awaits_record_end = false;
  std::optional<int> other_jobs;
  // The number of the first kernel message that belongs to the step's time.
  std::optional<std::uint64_t> kernel_sequence;

  template <typename Key>
  void keys(Key& key) {
    key("at", at);
    key.if_set("late", is_late);
    key.if_set("more", awaits_record_end);
    key("other_jobs", other_jobs);
    key("kernel_sequence", kernel_sequence);
    key("fabric", snapshot);
  }
};

// A crash of slurmstepd.
template <typename Text, typename Registers>
struct CrashOf {
  static constexpr std::string_view kType = "crash";

  Registers registers;
  Text process, thread, last_hook, address, access;
  int pid = 0, tid = 0;
  std::optional<int> signal, code, sender_pid;
  std::optional<std::int64_t> sender_uid;

  template <typename Key>
  void keys(Key& key) {
    key("process", process);
    key("pid", pid);
    key("tid", tid);
    key("thread", thread);
    key("phase", last_hook);
    key("signal", signal);
    key("code", code);
    key("sender_pid", sender_pid);
    key("sender_uid", sender_uid);
    key.if_set("address", address);
    key.if_set("access", access);
    key("registers", registers);
  }
};

template <typename Frames, typename Modules>
struct CrashStackOf {
  static constexpr std::string_view kType = "crash.stack";

  Frames frames;
  Modules modules;
  int pid = 0;
  bool complete = false;

  template <typename Key>
  void keys(Key& key) {
    key("pid", pid);
    key("complete", complete);
    key("frames", frames);
    key("modules", modules);
  }
};

}  // namespace stepmortem::event
