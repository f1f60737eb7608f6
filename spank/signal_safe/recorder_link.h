// The plugin's end of the recorder's socket. Nothing here waits beyond a deadline.
#pragma once

#include <sys/types.h>
#include <sys/un.h>
#include <unistd.h>

#include <string_view>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/events/event_writer.h"
#include "common/events/recorder_socket.h"

namespace stepmortem {

class RecorderLink {
 public:
  void set_address(const sockaddr_un& address) { address_ = address; }

  // Sends the message without waiting, and sets errno on failure.
  template <typename Message>
  bool send_message(const EventWriter& writer, const Message& message, bool allow_tracing = false) {
    char buffer[kMaxRecorderMessage];
    return send(writer.encode_message({buffer, sizeof buffer}, message), allow_tracing);
  }
  // Returns the next packet from the recorder, or "" if none comes by the deadline.
  std::string_view receive(char* buffer, std::size_t size, Deadline deadline);

  // Has the recorder trace this process, and waits a bounded time for it.
  void request_trace(EventWriter& writer, pid_t crashed_thread);

 private:
  bool send(std::string_view message, bool allow_tracing);

  const pid_t slurmstepd_ = getpid();
  sockaddr_un address_{};
  UniqueFd socket_;
};

}  // namespace stepmortem
