#include "cli/commands/commands.h"
#include "cli/commands/serve/ask_server.h"
#include "cli/output/json_stream.h"
#include "cli/output/page.h"
#include "cli/output/summary_json.h"
#include "common/base/console.h"

namespace stepmortem {
namespace {

std::string list_row(std::string_view job, std::string_view time, std::string_view user,
                     std::string_view blame, std::string_view summary) {
  return format("{:<11} {:<19} {:<9} {:<11} {}", job, time, user, blame, summary);
}

Result<void> list_as_json(const Config& config, const JobFilter& filter) {
  JsonStream stream(print);
  Result<void> whole;
  const auto write_jobs = [&] {
    whole = search_jobs(config, filter,
                        [&](const Summary& summary) { stream.add(headline_to_json(summary)); });
  };
  stream.add_object({{"format", kFormatVersion}}, {{"jobs", write_jobs}});
  return whole;
}

Result<void> list_as_text(const Config& config, const JobFilter& filter) {
  std::size_t count = 0;
  Page page(true, terminal_takes_colour());
  page.add(list_row("JOB", "LAST SEEN", "USER", "BLAME", "SUMMARY"), Page::kStrong);
  auto whole = search_jobs(config, filter, [&](const Summary& summary) {
    ++count;
    const auto user = !summary.user.empty() ? summary.user
                      : summary.uid         ? std::to_string(*summary.uid)
                                            : "?";
    page.add(list_row(summary.alias.empty() ? std::to_string(summary.job) : summary.alias,
                      format_time(summary.last_seen), user, name_of(summary.verdict.blame),
                      summary.verdict.summary));
  });
  if (count > 0) print(page.text());
  if (count == 0 && whole)
    print(format("No {}jobs found.\n", filter.with_clean ? "" : "troubled "));
  return whole;
}

}  // namespace

Result<void> print_jobs(const Config& config, const JobFilter& filter, bool as_json) {
  return as_json ? list_as_json(config, filter) : list_as_text(config, filter);
}

int run_list(const Config& config, const Request& request) {
  const auto filter = JobFilter::parse(request.filter);
  if (!filter) return give_up(filter.error(), kExitUsage);
  if (must_ask_server(config)) return ask_server(config, {true, request});
  return print_jobs(config, *filter, request.json) ? 0 : kExitFailure;
}

}  // namespace stepmortem
