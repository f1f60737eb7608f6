// Asks this node's recorder for a job's stacks. The recorder does the looking, because only it
// knows the job's processes and where they stood before.
#pragma once

#include "common/events/recorder_socket.h"

namespace stepmortem {

constexpr Duration kRecorderAnswerTimeout = kStackSampleTimeout + std::chrono::seconds(2);

// An Answer<NodeStacks>, without its line break. It holds the error if there is one.
std::string ask_recorder_for_stacks(const Config& config, const message::StacksWanted& wanted);

}  // namespace stepmortem
