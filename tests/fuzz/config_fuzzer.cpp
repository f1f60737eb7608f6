// A configuration file, and the other things that people type.
#include "cli/record/job_name.h"
#include "cli/slurm/slurm_time.h"
#include "common/base/hostlist.h"
#include "common/config/keys.h"
#include "healthcheck/drain/reason.h"
#include "healthcheck/slurm/scontrol.h"
#include "tests/fuzz/fuzz.h"

void stepmortem::fuzz(std::string_view input) {
  Config config;
  const auto lines = split_config(input, "file");
  require(lines || starts_with(lines.error().message, "file:"));
  for (const auto& line : lines.value_or({}))
    static_cast<void>(apply_settings(line.tokens, config));

  const auto word = input.substr(0, 24);
  static_cast<void>(parse_job_name(word));
  static_cast<void>(parse_slurm_time(word));
  require(hostlist_contains(word, "cn7") || !check_hostlist(word));
  expand_hostlist(input.substr(0, 9));
  parse_node_records(input);
  parse_our_reason(input);
}
