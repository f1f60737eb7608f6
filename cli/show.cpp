#include "cli/commands.h"
#include "cli/job_events.h"
#include "cli/output/summary_json.h"
#include "cli/output/summary_text.h"
#include "common/base/console.h"
#include "common/symbols/name_frames.h"

namespace stepmortem {
namespace {

void name_crash_frames(Summary& summary) {
  std::vector<Stack*> stacks;
  for (auto& crash : summary.crashes) {
    stacks.push_back(&crash.thread.frames);
    for (auto& thread : crash.other_threads) stacks.push_back(&thread.frames);
  }
  for (auto& note : name_frames(stacks)) summary.notes.push_back(std::move(note));
}

}  // namespace

int run_show(const Config& config, const ShowOptions& options) {
  const auto input = options.job == "-" ? read_job_from_standard_input()
                                        : read_job_from_spool(config, options.job);
  if (!input) {
    complain(input.error().message);
    return kExitFailure;
  }
  Summary summary = summarize(input->job, input->events);
  name_crash_frames(summary);
  print(options.json ? to_document(summary_to_json(summary))
                     : summary_to_text(summary, options.full));
  return 0;
}

}  // namespace stepmortem
