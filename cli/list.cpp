#include "cli/commands.h"
#include "cli/output/page.h"
#include "cli/output/summary_json.h"
#include "common/base/console.h"
#include "common/events/spool.h"

namespace stepmortem {
namespace {

std::string list_row(std::string_view job, std::string_view time, std::string_view uid,
                     std::string_view blame, std::string_view summary) {
  return format("{:<10} {:<19}  {:<8} {:<11} {}", job, time, uid, blame, summary);
}

}  // namespace

int run_list(const Config& config, const ListOptions& options) {
  const auto jobs = list_spooled_jobs(config);
  if (!jobs) {
    complain(jobs.error().message);
    return kExitFailure;
  }
  int status = 0;
  Json listed = Json::array();
  Page page(true);
  page.add(list_row("JOB", "LAST SEEN", "UID", "BLAME", "SUMMARY"));
  for (const auto job : *jobs) {
    const auto events = read_job_events(config, job);
    if (!events) {
      complain(events.error().message);
      status = kExitFailure;
    }
    if (!events || events->list.empty()) continue;
    const Summary summary = summarize(job, *events);
    if (summary.verdict.blame == Blame::kNone && !options.all) continue;
    listed.push_back(headline_to_json(summary));
    page.add(list_row(std::to_string(job), format_time(summary.last_seen),
                      summary.uid ? std::to_string(*summary.uid) : "?",
                      name_of(summary.verdict.blame), summary.verdict.summary));
  }
  if (options.json) {
    print(to_document({{"format", kFormatVersion}, {"jobs", listed}}));
  } else if (listed.empty()) {
    print(
        format("No {}jobs in {}.\n", options.all ? "" : "troubled ", printable(config.spool_dir)));
  } else {
    print(page.text());
  }
  return status;
}

}  // namespace stepmortem
