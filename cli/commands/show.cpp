#include "cli/commands/commands.h"
#include "cli/commands/serve/ask_server.h"
#include "cli/output/array_summary.h"
#include "cli/output/summary_html.h"
#include "cli/output/summary_json.h"
#include "cli/output/summary_text.h"
#include "cli/summary/name_frames.h"
#include "common/base/console.h"
#include "common/base/files.h"

namespace stepmortem {

Result<void> print_job(const Config& config, const JobChoice& choice, const Request& request) {
  const auto symbols = list_directory(request.symbols_dir.empty() ? "/" : request.symbols_dir);
  auto summary = symbols ? load_summary(config, choice) : symbols.error();
  // An array has the same id as its last task, so the id may mean either.
  const auto id =
      symbols && choice.before.empty() ? parse_integer<std::uint32_t>(choice.job) : std::nullopt;
  const bool may_be_array =
      id && (summary ? summary->array_job == *id : summary.error().code == ENOENT);
  const auto array = may_be_array ? summarize_array(config, *id, choice.owner) : std::nullopt;
  const bool has_own_record = bool(summary);
  if (!summary && !array) return summary.error();
  if (!summary) summary = array_as_job(*array);
  name_all_frames(*summary, request.symbols_dir);
  if (request.json) {
    write_summary_json(*summary, print,
                       array ? Json{{"array", array_to_json(*array)}} : Json::object());
  } else if (request.html) {
    print(summary_to_html(*summary));
  } else {
    if (array)
      print(array_to_text(*array, request.full, terminal_takes_colour()) +
            (has_own_record ? "\n" : ""));
    if (has_own_record) print(summary_to_text(*summary, request.full, terminal_takes_colour()));
  }
  return {};
}

int run_show(const Config& config, const Request& request) {
  const auto choice = choose_job(request);
  if (!choice) return give_up(choice.error(), kExitUsage);
  if (parse_job_name(choice->job) && !request.collect && must_ask_server(config))
    return ask_server(config, {false, request});
  const auto done = print_job(config, *choice, request);
  return done ? 0 : give_up(done.error(), kExitFailure);
}

}  // namespace stepmortem
