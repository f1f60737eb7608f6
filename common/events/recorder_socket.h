// The plugin tells the recorder of a step's start, end and crash. Each message is one event in
// one packet and stands alone, so a restarted recorder understands it. The first byte of a packet
// from the recorder says what it is.
#pragma once

#include <sys/un.h>

#include <chrono>
#include <cstddef>

#include "common/base/files.h"
#include "common/base/result.h"
#include "common/config/config.h"
#include "common/events/event_writer.h"

namespace stepmortem {

constexpr std::size_t kMaxRecorderMessage = 8192;
constexpr char kTracedPacket = '\n';    // The crashed slurmstepd may go on.
constexpr char kCrashSeenPacket = 'C';  // A process crashed, so the plugin should ask for notices.
constexpr char kTroubleSeenPacket = 'T';  // A step failed or a link was lost, so it should ask too.
constexpr char kNoticesPacket = 'N';      // The answer, with the lines to print for the user.
// A step never waits longer than this for notices.
constexpr std::chrono::seconds kNoticesTimeout{3};
// A batch step in which nothing has crashed waits only this long.
constexpr std::chrono::milliseconds kLastLineTimeout{1500};

// The recorder spends at most this long on one sample of a job's stacks.
constexpr std::chrono::seconds kStackSampleTimeout{8};
// The kernel kills the tracer before the crash handler gives up waiting for it.
constexpr std::chrono::seconds kTraceTimeout{2};
constexpr std::chrono::seconds kCrashAnswerTimeout{3};

namespace message {

struct StepStarted : event::NoKeys {
  static constexpr std::string_view kType = "step.start";
};

// The health check sends this when it has added to a job's record.
struct RecordGrew : event::NoKeys {
  static constexpr std::string_view kType = "log";
};

// The health check sends this, with no step in the envelope, when its report or the node's history
// has changed.
struct NodeReported : event::NoKeys {
  static constexpr std::string_view kType = "node.reported";
};

struct TaskFailed {
  static constexpr std::string_view kType = "task.exit";
  bool waits_for_notices = false;

  template <typename Key>
  void keys(Key& key) {
    key.if_set("waits", waits_for_notices);
  }
};

struct StepEnded {
  static constexpr std::string_view kType = "step.end";
  bool failed = false;
  std::string stderr_path, stdout_path;
  std::int64_t stderr_offset = 0, stdout_offset = 0;

  template <typename Key>
  void keys(Key& key) {
    key("failed", failed);
    key.if_set("stderr", stderr_path);
    key.if_set("stderr_offset", stderr_offset);
    key.if_set("stdout", stdout_path);
    key.if_set("stdout_offset", stdout_offset);
  }
};

// `stepmortem stacks` sends this, with no step in the envelope. The recorder answers with one
// Answer<NodeStacks>, in as many packets as that takes, and closes the connection.
struct StacksWanted {
  static constexpr std::string_view kType = "stacks.wanted";
  std::uint32_t job = 0;
  std::string step;  // If this is empty, all steps are wanted.

  template <typename Key>
  void keys(Key& key) {
    key("of_job", job);
    key.if_set("of_step", step);
  }
};

struct Crashed {
  static constexpr std::string_view kType = "crash";
  int tid = 0;

  template <typename Key>
  void keys(Key& key) {
    key("tid", tid);
  }
};

}  // namespace message

// The recorder leaves this in RunDir, for `stepmortem doctor`.
struct RecorderStatus {
  std::string config_file, node, why_no_stacks;
  // Its path when the recorder started, or "" if it was missing.
  std::optional<std::string> py_spy;
  std::optional<bool> is_real_time;

  template <typename Key>
  void keys(Key& key) {
    key("config", config_file);
    key("node", node);
    key("no_stacks", why_no_stacks);
    key("py_spy", py_spy);
    key("real_time", is_real_time);
  }
};

Result<sockaddr_un> socket_address(const std::string& path);
Result<sockaddr_un> recorder_address(const Config& config);

// Only one recorder can hold the lock of a RunDir, and it does so for as long as it lives.
Result<UniqueFd> take_recorder_lock(const Config& config);
// A recorder that is stopped by a signal counts as not running. Asking does not wake the recorder.
bool recorder_is_running(const Config& config);

// This never blocks, sets errno on failure, and is async-signal-safe.
UniqueFd connect_to_recorder(const sockaddr_un& address);

}  // namespace stepmortem
