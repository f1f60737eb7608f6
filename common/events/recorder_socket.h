#pragma once

#include <sys/un.h>

#include <chrono>
#include <cstddef>

#include "common/base/files.h"
#include "common/base/result.h"
#include "common/config/config.h"
#include "common/events/event_writer.h"

// The plugin tells the recorder of a step's start, end and crash. Each message is one event in
// one packet and stands alone, so a restarted recorder understands it. The first byte of a packet
// from the recorder says what it is.
namespace stepmortem {

constexpr std::size_t kMaxRecorderMessage = 8192;
constexpr char kTracedPacket = '\n';    // The crashed slurmstepd may go on.
constexpr char kCrashSeenPacket = 'C';  // A process has crashed, so asking for notices is worth it.
constexpr char kNoticesPacket = 'N';    // The answer to that, with lines for the user.
// The most that a step ever waits for notices.
constexpr std::chrono::seconds kNoticesTimeout{3};

// The kernel kills the tracer before the crash handler gives up waiting for it.
constexpr std::chrono::seconds kTraceTimeout{2};
constexpr std::chrono::seconds kCrashAnswerTimeout{3};

Result<sockaddr_un> recorder_address(const Config& config);

// Held by the one recorder of a RunDir for as long as it lives.
Result<UniqueFd> take_recorder_lock(const Config& config);
// False also for a recorder that has been stopped by a signal. It does not wake the recorder.
bool recorder_is_running(const Config& config);

// Never blocks, and sets errno on failure. Async-signal-safe.
UniqueFd connect_to_recorder(const sockaddr_un& address);

// Sends one message on a connection of its own, if a recorder listens. Never blocks.
void tell_recorder(const Config& config, const EventWriter& writer, std::string_view type);

}  // namespace stepmortem
