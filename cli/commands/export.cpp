#include <cstdio>

#include "cli/commands/commands.h"
#include "cli/remote/ask_nodes.h"
#include "cli/sources/job_source.h"
#include "common/base/console.h"
#include "common/base/ranges.h"
#include "common/base/text.h"

namespace stepmortem {

int run_export(const Config& config, const Request& request) {
  const auto name = parse_job_name(request.choice.job);
  const auto job = name ? find_in_spool(config, *name) : name.error();
  auto events = job ? read_from_spool(config, *job) : job.error();
  if (request.here) {
    // A node that ran no step of the job gives an empty answer, and not an error.
    print_events_as_answer(config, events || events.error().code != ENOENT ? events : Events());
    return 0;
  }
  if (!events) return give_up(events.error(), kExitFailure);
  const auto is_of_another_step = [&](const Event& event) {
    return !name->step.empty() && event.envelope().step != name->step;
  };
  auto& list = events->list;
  erase_if(list, is_of_another_step);
  // The events come in the order of their files' names, in which step 10 is before step 2. The
  // batch and extern steps have no number, and so are sorted first.
  sort_by(list,
          [](const Event& event) { return parse_integer<std::uint32_t>(event.envelope().step); });
  for (const auto& note : events->notes) complain(note);
  if (request.json) {
    Json document = {{"format", kFormatVersion}, {"job", *job}};
    for (const auto& event : list) document["events"].push_back(event.json);
    print(to_document(document));
    return 0;
  }
  for (const auto& event : list) {
    print(to_line(event.json) + '\n');
    std::fflush(stdout);  // Many nodes may share one pipe, which should see whole lines.
  }
  return 0;
}

}  // namespace stepmortem
