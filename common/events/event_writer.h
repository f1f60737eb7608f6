#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/files.h"
#include "common/base/result.h"
#include "common/events/json_line.h"

namespace stepmortem {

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

// "PID-UPTIME", which no other call in this boot returns.
std::string unique_suffix();

// The one writer of a file of events. It holds a lock on the file while it lives, and takes the
// write permission away if an event is lost. Both work on a full disk and after SIGKILL, and let
// a reader tell a running step from a dead one or from a record with a hole.
class EventWriter {
 public:
  explicit EventWriter(EventOrigin origin) : origin_(std::move(origin)) {}

  Result<void> create_file(const std::string& path);
  bool has_file() const { return static_cast<bool>(file_); }
  const EventOrigin& origin() const { return origin_; }
  const std::string& path() const { return path_; }

  // For a count that another process learns. -1 stands for unknown.
  void keep_restart_count_in(std::atomic<int>* shared) {
    if (shared) restart_count_ = shared;
  }

  // The next four are thread-safe and async-signal-safe.
  void set_restart_count(int count) { *restart_count_ = count; }
  // Adds the keys that every event has.
  void begin(JsonLine& line, std::string_view type) { begin(line, type, sequence_++); }
  // The same for an event that is sent and not stored, and so takes no sequence number.
  void begin_message(JsonLine& line, std::string_view type) const { begin(line, type, -1); }
  // Takes what JsonLine::finish returned. Sets errno on failure.
  bool append(std::string_view line);

  // `members` is an encoded JSON object with the event's own keys.
  Result<void> write(std::string_view type, std::string_view members);

 private:
  void begin(JsonLine& line, std::string_view type, int sequence) const;

  EventOrigin origin_;
  std::string path_;
  UniqueFd file_;
  std::atomic<int> sequence_{0};
  std::atomic<int> own_restart_count_{-1};
  std::atomic<int>* restart_count_ = &own_restart_count_;
  std::atomic<bool> torn_{false};
};

}  // namespace stepmortem
