#pragma once

#include <sys/un.h>

#include <chrono>
#include <cstddef>

#include "common/base/files.h"
#include "common/base/result.h"
#include "common/config/config.h"

// The plugin tells the recorder of a step's start, end and crash. Each message is one event in
// one packet and stands alone, so a restarted recorder understands it. Only a crash is answered,
// with one byte.
namespace stepmortem {

constexpr std::size_t kMaxRecorderMessage = 4096;

// The kernel kills the tracer before the crash handler gives up waiting for it.
constexpr std::chrono::seconds kTraceTimeout{2};
constexpr std::chrono::seconds kCrashAnswerTimeout{3};

Result<sockaddr_un> recorder_address(const Config& config);

// Never blocks, and sets errno on failure. Async-signal-safe.
UniqueFd connect_to_recorder(const sockaddr_un& address);

}  // namespace stepmortem
