#include "cli/commands.h"
#include "cli/output/page.h"
#include "cli/output/summary_json.h"
#include "common/base/console.h"

namespace stepmortem {
namespace {

std::string list_row(std::string_view job, std::string_view time, std::string_view user,
                     std::string_view blame, std::string_view summary) {
  return format("{:<11} {:<19} {:<9} {:<11} {}", job, time, user, blame, summary);
}

}  // namespace

int run_list(const Config& config, const ListOptions& options) {
  const auto filter = JobFilter::parse(options.filter);
  if (!filter) {
    complain(filter.error().message);
    return kExitUsage;
  }
  Json listed = Json::array();
  std::size_t count = 0;
  Page page(true, terminal_takes_colour());
  page.add(list_row("JOB", "LAST SEEN", "USER", "BLAME", "SUMMARY"), Page::kStrong);
  const bool whole = search_jobs(config, *filter, [&](const Summary& summary) {
    ++count;
    if (options.json) return listed.push_back(headline_to_json(summary));
    const auto user = !summary.user.empty() ? summary.user
                      : summary.uid         ? std::to_string(*summary.uid)
                                            : "?";
    page.add(list_row(summary.alias.empty() ? std::to_string(summary.job) : summary.alias,
                      format_time(summary.last_seen), user, name_of(summary.verdict.blame),
                      summary.verdict.summary));
  });
  if (options.json) {
    print(to_document({{"format", kFormatVersion}, {"jobs", std::move(listed)}}));
  } else {
    print(count > 0 ? page.text()
                    : format("No {}jobs found.\n", filter->with_clean ? "" : "troubled "));
  }
  return whole ? 0 : kExitFailure;
}

}  // namespace stepmortem
