// Reports the tasks that are still running although their slurmstepd has died.
#include "common/base/text.h"
#include "common/findings/kinds.h"
#include "healthcheck/checks/checks.h"

namespace stepmortem {

void check_orphans(const CheckInput& input, std::vector<Finding>& findings) {
  constexpr std::size_t kMostListed = 64;
  if (!input.seen.orphans || input.seen.orphans->empty()) return;
  auto orphans = *input.seen.orphans;
  std::set<std::string> steps;
  for (const auto& orphan : orphans) steps.insert(orphan.step);
  // The processes' names are the user's text, so they stay out of the summary and the reason.
  const Orphan& first = orphans.front();
  Finding& finding = findings.emplace_back(
      kind::kOrphans, "tasks", FaultType::kOrphaned,
      format("{} outlived the slurmstepd of {}; pid {} {}",
             orphans.size() == 1 ? "1 process" : format("{} processes", orphans.size()),
             join({steps.begin(), steps.end()}, ", "), first.pid, describe_wait(first)),
      "Kill them, or set KillOrphans=yes; Slurm no longer knows of them. One in state D needs "
      "its file system back, or a reboot.");
  finding.count = orphans.size();
  orphans.resize(std::min(orphans.size(), kMostListed));
  finding.fields["processes"] = to_json(orphans);
}

}  // namespace stepmortem
