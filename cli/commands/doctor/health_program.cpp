#include <unistd.h>

#include "cli/commands/doctor/diagnosis.h"
#include "common/base/files.h"
#include "common/base/ranges.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

constexpr std::string_view kTopic = "health check";

void diagnose_program(const Config& config, const std::string& program, Diagnoses& found) {
  const auto fail = [&](const std::string& seen, const std::string& fix) {
    found.push_back({Severity::kFail, std::string(kTopic), seen, fix});
  };
  const auto fix =
      format("Set HealthCheckProgram={} in slurm.conf", installed_path("sbin/stepmortem-health"));
  if (program.empty() || program == "(null)")
    return fail("HealthCheckProgram is not set", fix + ".");
  if (access(program.c_str(), X_OK) != 0)
    return fail(errno_error("run", program).message, fix + ".");
  if (base_name(program) == "stepmortem-health") {
    compare_config_files(config, "the health check", "", found);
    return;
  }
  const auto script = without_comments(base_name(program) == "nhc" ? "/etc/nhc/nhc.conf" : program);
  if (!contains(script, "stepmortem")) {
    return fail(format("HealthCheckProgram is {}, which does not run stepmortem-health", program),
                format("{}, and Chain={} in stepmortem.conf.", fix, program));
  }
  if (const auto file = config_named_in(script); !contains(file, "$"))
    compare_config_files(config, "the health check", file, found);
}

// Returns 60 for "60 sec", and zero if this release of Slurm has no such setting.
int first_number(std::string_view setting) {
  return parse_integer<int>(setting.substr(0, setting.find(' '))).value_or(0);
}

// A drained node is idle once its jobs have ended, and only its own health check can undrain it.
bool runs_on_drained_nodes(std::string_view setting) {
  const auto states = split(setting, ',');

  return !has(states, "START_ONLY") && !has(states, "REBOOT_ONLY") &&
         (has(states, "ANY") || has(states, "IDLE") || setting == "CYCLE");
}

// Before 23.02, Slurm takes the journal's half-closed socket for a dead one, and skips some of the
// lines that `slurmd -D` has for standard error (SchedMD's bug 13307).
bool may_lose_log_lines(SlurmSettings& slurm) {
  return starts_with(slurm["SLURM_VERSION"], "22.") && !starts_with(slurm["SlurmdLogFile"], "/") &&
         has(split("(null),quiet,fatal", ','), slurm["SlurmdSyslogDebug"]);
}

}  // namespace

std::string config_named_in(std::string_view script) {
  for (const std::string_view option : {"--config", "STEPMORTEM_CONF"}) {
    const auto at = script.find(option);
    if (at == script.npos) continue;
    const auto value = script.substr(
        std::min(script.find_first_not_of("= \t\"'", at + option.size()), script.size()));
    return std::string(value.substr(0, value.find_first_of(" \t\n\"';")));
  }
  return "";
}

void diagnose_health_program(const Config& config, SlurmSettings& slurm, Diagnoses& found) {
  const std::string topic(kTopic);
  const std::size_t before = found.size();
  diagnose_program(config, slurm["HealthCheckProgram"], found);
  if (starts_with(slurm["HealthCheckInterval"], "0")) {
    found.push_back({Severity::kFail, topic, "HealthCheckInterval is 0, so no node is checked",
                     "Set HealthCheckInterval=120 in slurm.conf."});
  }
  if (const auto& states = slurm["HealthCheckNodeState"]; !runs_on_drained_nodes(states)) {
    found.push_back(
        {Severity::kFail, topic,
         format("with HealthCheckNodeState={}, a drained node is never checked again", states),
         "Set HealthCheckNodeState=ANY in slurm.conf, or add IDLE."});
  }
  if (const auto limit = first_number(slurm["HealthCheckTimeout"]); limit > 0 && limit < 55) {
    found.push_back({Severity::kWarn, topic,
                     format("with HealthCheckTimeout={}, Slurm may kill the check of a sick node "
                            "before it has drained that node",
                            limit),
                     "Set HealthCheckTimeout=60 or more in slurm.conf."});
  }
  if (may_lose_log_lines(slurm)) {
    found.push_back({Severity::kWarn, topic,
                     "this slurmd loses lines on their way to the journal, so a node may be "
                     "undrained although its Epilog has failed",
                     "Set SlurmdLogFile, or SlurmdSyslogDebug=error, in slurm.conf."});
  }
  if (found.size() > before) return;
  found.push_back(
      {Severity::kInfo, topic,
       format("{} runs every {}{}", slurm["HealthCheckProgram"], slurm["HealthCheckInterval"],
              config.report_only ? ", and only reports" : "")});
}

}  // namespace stepmortem
