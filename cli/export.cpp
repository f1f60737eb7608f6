#include <cstdio>

#include "cli/commands.h"
#include "cli/job_events.h"
#include "common/base/console.h"

namespace stepmortem {

int run_export(const Config& config, const ExportOptions& options) {
  const auto input = read_job_from_spool(config, options.job);
  if (!input) {
    complain(input.error().message);
    return kExitFailure;
  }
  for (const auto& note : input->events.notes) complain(note);
  if (options.json) {
    Json document = {{"format", kFormatVersion}, {"job", input->job}};
    for (const auto& event : input->events.list) document["events"].push_back(event.json);
    print(to_document(document));
    return 0;
  }
  for (const auto& event : input->events.list) {
    print(to_line(event.json) + '\n');
    std::fflush(stdout);  // Many nodes may share one pipe, which should see whole lines.
  }
  return 0;
}

}  // namespace stepmortem
