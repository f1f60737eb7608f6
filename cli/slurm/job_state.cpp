#include "cli/slurm/job_state.h"

#include "common/events/job_query.h"

namespace stepmortem {
namespace {

constexpr std::chrono::seconds kTimeToAnswer{3};

}  // namespace

Result<event::JobState> ask_slurm(const Config& config, std::uint32_t job, bool suspects_a_node) {
  auto reported = ask_controller(config, job, Deadline::after(kTimeToAnswer));
  if (!reported && reported.error().code == ENOENT) {
    if (auto accounted = ask_accounting(config, job, Deadline::after(kTimeToAnswer)))
      reported = std::move(accounted);
  }
  if (reported && reported->state() != SlurmState::kCompleted &&
      (suspects_a_node || reported->state() == SlurmState::kNodeFail))
    reported->nodes_out =
        ask_for_nodes_out(config, reported->nodes, Deadline::after(kTimeToAnswer));
  return reported;
}

}  // namespace stepmortem
