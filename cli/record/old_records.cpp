#include "cli/record/old_records.h"

namespace stepmortem {

void upgrade_old_record(NodeStep& node_step) {
  // The recorder of 0.1.0 counted no other jobs, and did not ask whose fault a site's log line was.
  node_step.site_findings_are_unchecked = !node_step.other_jobs;
  if (!node_step.end || node_step.end->exit_hook_skipped) return;

  // A plugin that does not write "no_task" shows a failed launch only by the lack of step.launch.
  node_step.ended_without_launch = node_step.start && !node_step.launch &&
                                   node_step.step != kExternStep && !node_step.is_damaged &&
                                   !node_step.events_lost;

  // A step.stuck without "timeout_s" was written about 12 s after SIGKILL, whatever Slurm's timeout
  // was. If the step then ended within Slurm's default of 60 s, its processes were only slow to
  // die.
  erase_if(node_step.stuck, [&](const auto& stuck) {
    return !stuck->timeout_seconds && node_step.end.time > stuck.time &&
           node_step.end.time - stuck.time < std::chrono::seconds(60 - 12);
  });
}

}  // namespace stepmortem
