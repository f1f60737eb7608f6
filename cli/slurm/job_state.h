// Asks Slurm about a job whose record is being read. The answer becomes an event, so that whatever
// is made from the job's events, such as a bundle, has it too.
#pragma once

#include "common/config/config.h"
#include "common/events/event.h"

namespace stepmortem {

// Asks the controller, and then slurmdbd, for a few seconds at most. The error's code is ENOENT if
// the controller answered and neither knows the job.
Result<event::JobState> ask_slurm(const Config& config, std::uint32_t job, bool suspects_a_node);

// Makes an event of something that this command has just learned about a job.
template <typename Body>
Event readers_event(const Config& config, std::uint32_t job, const Body& body) {
  const auto writer = format("reader-of-{}", Body::kType);
  return make_event({{}, "", config.node, "", writer, 0, wall_time(), {}, job}, body);
}

}  // namespace stepmortem
