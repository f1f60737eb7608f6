#include "cli/commands/commands.h"
#include "cli/commands/list/job_table.h"
#include "cli/commands/serve/ask_server.h"
#include "cli/output/json_stream.h"
#include "cli/output/page.h"
#include "cli/output/summary_json.h"
#include "cli/sources/user_names.h"
#include "common/base/console.h"
#include "common/base/files.h"

namespace stepmortem {
namespace {

Result<void> list_as_json(const Config& config, const JobFilter& filter) {
  JsonStream stream(print);
  Result<void> whole;
  UserNames users;
  const auto write_job = [&](const Summary& summary) {
    Json job = headline_to_json(summary);
    if (const auto user = users.name_of(summary); !user.empty()) job["user"] = user;
    stream.add(job);
  };
  const auto write_jobs = [&] { whole = search_jobs(config, filter, write_job); };
  stream.add_object({{"format", kFormatVersion}}, {{"jobs", write_jobs}});
  return whole;
}

Result<void> list_as_text(const Config& config, const JobFilter& filter, std::size_t width) {
  JobTable table;
  auto whole = search_jobs(config, filter, [&](const Summary& summary) { table.add(summary); });
  if (table.empty()) {
    const bool has_records = !config.archive_dir.empty() || path_exists(config.spool_dir);
    if (whole)
      print(format(
          "No {}jobs found.{}\n", filter.with_clean ? "" : "troubled ",
          has_records
              ? ""
              : " This machine has no records, but \"stepmortem show JOB\" also works without."));
    return whole;
  }
  Page page(true, terminal_takes_colour());
  table.add_to(page, width);
  print(page.text());
  return whole;
}

}  // namespace

Result<void> print_jobs(const Config& config, const JobFilter& filter, const Request& request) {
  return request.json ? list_as_json(config, filter)
                      : list_as_text(config, filter, request.row_width());
}

int run_list(const Config& config, const Request& request) {
  const auto filter = JobFilter::parse(request.filter);
  if (!filter) return give_up(filter.error(), kExitUsage);
  if (must_ask_server(config)) return ask_server(config, {true, request});
  return print_jobs(config, *filter, request) ? 0 : kExitFailure;
}

}  // namespace stepmortem
