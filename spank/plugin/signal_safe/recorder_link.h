#pragma once

#include <sys/types.h>
#include <sys/un.h>

#include <string_view>

#include "common/base/files.h"
#include "common/events/event_writer.h"

namespace stepmortem {

// The plugin's end of the recorder's socket. Nothing here blocks, except to wait for the trace
// of a crash.
class RecorderLink {
 public:
  void set_address(const sockaddr_un& address) { address_ = address; }

  // Sets errno on failure.
  bool tell(EventWriter& writer, std::string_view type, bool step_failed);

  // Has the recorder trace this process, and waits a bounded time for it.
  void request_trace(EventWriter& writer, pid_t crashed_thread);

 private:
  bool send(std::string_view message, bool allow_tracing);

  sockaddr_un address_{};
  UniqueFd socket_;
};

}  // namespace stepmortem
