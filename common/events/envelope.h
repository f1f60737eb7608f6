// The keys that every event has, whatever its type. docs/events.md describes the format.
#pragma once

#include <string_view>

#include "common/base/clock.h"

namespace stepmortem {

// This is what Slurm calls the step that runs a job's script.
constexpr char kBatchStep[] = "batch";
constexpr char kExternStep[] = "extern";

// An admin's "srun -Z" runs without an allocation, and makes up a job id from here on.
constexpr std::uint32_t kFirstIdWithoutAllocation = 0xffff0000;

// One run of one step on one node.
struct StepId {
  std::uint32_t job = 0;
  std::string step;   // "0", "batch", "extern" or "interactive".
  std::string stepd;  // Tells apart the slurmstepds that ran this step, as after a requeue.
};

struct EventOrigin {
  std::string node;
  std::string boot;
  std::string writer;
  std::optional<StepId> step;
};

namespace event {

constexpr int kFormat = 1;
constexpr std::string_view kEventFileSuffix = ".jsonl";
constexpr std::size_t kMaxLineSize = std::size_t{1} << 20;

// This is the body of an event with no keys of its own, or a member that a reader wants to skip.
struct NoKeys {
  template <typename Key>
  void keys(Key& /*key*/) {}
};

// An envelope owns no text, so that the crash handler can write one without allocating, and a large
// job's envelopes are cheap to read.
struct Envelope {
  bool is_newer() const { return format > kFormat; }
  bool is_whole() const { return format && sequence && !type.empty() && !node.empty(); }

  std::optional<std::int64_t> format;
  std::string_view type, node, boot, writer;
  std::optional<std::int64_t> sequence;
  Duration time{}, uptime{};
  std::uint32_t job = 0;
  std::string_view step, stepd;
  std::optional<int> restart;

  template <typename Key>
  void keys(Key& key) {
    key("format", format);
    key("type", type);
    key("node", node);
    key.if_set("boot", boot);
    key("writer", writer);
    key("seq", sequence);
    key("time_us", time);
    key.if_set("uptime_us", uptime);
    key.if_set("job", job);
    key.if_set("step", step);
    key.if_set("stepd", stepd);
    key("restart", restart);
  }
};

}  // namespace event
}  // namespace stepmortem
