// Appends events to a file in the spool, for the plugin, the recorder and the health check.
#pragma once

#include <atomic>
#include <string>
#include <string_view>

#include "common/base/files.h"
#include "common/base/result.h"
#include "common/config/folders.h"
#include "common/events/envelope.h"
#include "common/events/json_line.h"

namespace stepmortem {

// Returns "PID-UPTIME", which no other call in this boot returns.
std::string unique_suffix();

// The only writer of a file of events. It holds a lock on the file while it lives, and removes the
// write permission if it loses an event. Both work on a full disk and after SIGKILL, and they let a
// reader tell a running step from a dead one or from a record with a hole.
class EventWriter {
 public:
  explicit EventWriter(EventOrigin origin) : origin_(std::move(origin)) {}

  Result<void> create_file(const std::string& path);
  bool has_file() const { return static_cast<bool>(file_); }
  int file() const { return file_.get(); }
  const EventOrigin& origin() const { return origin_; }
  const std::string& path() const { return path_; }

  // Keeps the count in shared memory, so that a forked task can set it. -1 means unknown.
  void keep_restart_count_in(std::atomic<int>* shared) {
    if (shared) restart_count_ = shared;
  }

  // The next four are thread-safe and async-signal-safe.
  void set_restart_count(int count) { *restart_count_ = count; }
  // Encodes the event in the buffer of `line`, and appends it. Sets errno on failure.
  template <typename Body>
  bool write_through(JsonLine line, const Body& body) {
    begin(line, Body::kType, sequence_++);
    line.add_keys_of(body);
    return append(line.finish());
  }
  // Encodes a message for the recorder. It is not stored, and so takes no sequence number.
  template <typename Message>
  std::string_view encode_message(JsonLine line, const Message& message) const {
    begin(line, Message::kType, -1);
    line.add_keys_of(message);
    return line.finish();
  }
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

std::string step_file_path(const Config& config, const StepId& step, std::string_view writer);
// Creates the file of `writer` in its job's directory, or among the node's events.
Result<void> create_event_file(const Config& config, EventWriter& writer);

// Links to the plugin's file from RunDir, so that the health check finds a dead slurmstepd without
// searching the spool. Returns the link, which is removed when the step ends.
Result<std::string> link_open_step(const Config& config, const StepId& step,
                                   const std::string& file);

}  // namespace stepmortem
