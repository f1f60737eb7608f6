#include <glob.h>

#include "cli/commands/doctor/diagnosis.h"
#include "common/base/files.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

// Newer Slurm may list several Prologs, as "Prolog[0]" and so on. Each may be a glob pattern.
std::vector<std::string> list_prologs(const SlurmSettings& slurm) {
  std::vector<std::string> paths;
  for (const auto& [key, pattern] : slurm) {
    if ((key != "Prolog" && !starts_with(key, "Prolog[")) || !starts_with(pattern, "/")) continue;
    for (auto& path : files_matching(pattern, GLOB_NOCHECK)) paths.push_back(std::move(path));
  }
  return paths;
}

bool runs_the_gate(std::string_view script) {
  return contains(script, "stepmortem") &&
         (contains(script, "--prolog") || contains(script, "stepmortem/prolog"));
}

}  // namespace

void diagnose_gate(const Config& config, SlurmSettings& slurm, Diagnoses& found) {
  const auto add = [&](Severity severity, std::string seen, std::string fix = "") {
    found.push_back({severity, "gate", std::move(seen), std::move(fix)});
  };
  for (const auto& path : list_prologs(slurm)) {
    if (base_name(path) == "stepmortem-health") {
      add(Severity::kWarn,
          format("the Prolog {} is the whole health check, which can hold a job up for a minute",
                 path),
          format("Set Prolog={} in slurm.conf.", installed_path("libexec/stepmortem/prolog")));
      continue;
    }
    const auto script = without_comments(path);
    if (!runs_the_gate(script)) continue;
    add(Severity::kInfo,
        format("{} runs the gate{}", path, config.report_only ? ", which only reports" : ""));
    if (const auto file = config_named_in(script); !contains(file, "$"))
      compare_config_files(config, "the gate", file, found);
    if (!contains(slurm["PrologFlags"], "Alloc")) {
      add(Severity::kWarn,
          "the gate checks a node other than the batch node only when the job's first step starts "
          "there",
          "Add Alloc to PrologFlags in slurm.conf.");
    }

    if (slurm["JobRequeue"] == "0") {
      add(Severity::kWarn, "with JobRequeue=0, only jobs that ask for --requeue can be turned away",
          "Set JobRequeue=1 in slurm.conf.");
    }
    return;
  }
}

}  // namespace stepmortem
