#include <cerrno>
#include <utility>

#include "cli/commands/commands.h"
#include "cli/commands/serve/ask_server.h"
#include "cli/output/array_summary.h"
#include "cli/output/summary_html.h"
#include "cli/output/summary_json.h"
#include "cli/output/summary_text.h"
#include "cli/sources/shown_job.h"
#include "cli/summary/name_frames.h"
#include "common/base/console.h"
#include "common/base/files.h"

namespace stepmortem {
namespace {

Result<void> print_shown_job(Result<ShownJob> shown, const Request& request) {
  if (!shown) return shown.error();
  const auto& array = shown->array;
  const bool has_own_summary = shown->summary.has_value();
  Summary summary = has_own_summary ? std::move(*shown->summary) : array_as_job(*array);
  name_all_frames(summary, request.symbols_dir);
  if (request.json) {
    write_summary_json(summary, print,
                       array ? Json{{"array", array_to_json(*array)}} : Json::object());
  } else if (request.html) {
    print(summary_to_html(summary));
  } else {
    if (array)
      print(array_to_text(*array, request.full, terminal_takes_colour()) +
            (has_own_summary ? "\n" : ""));
    if (has_own_summary) print(summary_to_text(summary, request.full, terminal_takes_colour()));
  }
  return {};
}

// The server cannot read a user's files, so a job without a record is summed up here.
Result<void> print_job_for_user(const Config& config, const Request& request) {
  const auto output = send_query(config, {false, request});
  if (output) print(*output);
  if (output) return {};
  if (output.error().code != ENOENT && output.error().code != ESRCH) return output.error();
  return print_shown_job(find_job_without_record(config, request.choice, output.error()), request);
}

}  // namespace

Result<void> print_job(const Config& config, const JobChoice& choice, const Request& request) {
  const auto symbols = list_directory(request.symbols_dir.empty() ? "/" : request.symbols_dir);
  return symbols ? print_shown_job(find_job_to_show(config, choice), request) : symbols.error();
}

int run_show(const Config& config, const Request& request) {
  const auto choice = choose_job(request);
  if (!choice) return give_up(choice.error(), kExitUsage);
  const bool asks_server =
      parse_job_name(choice->job) && !request.collect && must_ask_server(config);
  if (asks_server && !request.symbols_dir.empty())
    return give_up({"--symbols is for admins"}, kExitUsage);
  const auto done =
      asks_server ? print_job_for_user(config, request) : print_job(config, *choice, request);
  return done ? 0 : give_up(done.error(), kExitFailure);
}

}  // namespace stepmortem
