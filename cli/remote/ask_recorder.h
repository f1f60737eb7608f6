// Asks this node's recorder for a job's stacks. The recorder takes the samples, because only it
// knows the job's processes and their earlier stacks.
#pragma once

#include "common/events/recorder_socket.h"

namespace stepmortem {

constexpr Duration kRecorderAnswerTimeout = kStackSampleTimeout + std::chrono::seconds(2);

// Returns an Answer<NodeStacks> without its line break. An error is returned inside the answer.
std::string ask_recorder_for_stacks(const Config& config, const message::StacksWanted& wanted);

}  // namespace stepmortem
