#include "cli/slurm/job_state.h"

#include "common/events/job_query.h"

namespace stepmortem {
namespace {

constexpr std::chrono::seconds kTimeToAnswer{3};

}  // namespace

Result<event::JobState> ask_slurm(const Config& config, std::uint32_t job, bool suspects_a_node) {
  auto told = ask_controller(config, job, Deadline::after(kTimeToAnswer));
  if (!told && told.error().code == ENOENT) {
    if (auto accounted = ask_accounting(config, job, Deadline::after(kTimeToAnswer)))
      told = std::move(accounted);
  }
  if (told && told->state != "COMPLETED" && (suspects_a_node || told->state == "NODE_FAIL"))
    told->nodes_out = ask_for_nodes_out(config, told->nodes, Deadline::after(kTimeToAnswer));
  return told;
}

}  // namespace stepmortem
