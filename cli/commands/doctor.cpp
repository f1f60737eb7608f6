#include <filesystem>

#include "cli/commands/commands.h"
#include "cli/commands/doctor/diagnosis.h"
#include "cli/output/page.h"
#include "cli/slurm/node_table.h"
#include "common/base/console.h"
#include "common/base/files.h"
#include "common/base/ranges.h"
#include "common/config/slurm_command.h"

namespace stepmortem {
namespace {

// A compute node that goes by a wrong name is also unknown to Slurm. It is told from a login node
// by the files that the plugin and the health check leave in RunDir.
bool is_login_node(const Config& config) {
  const auto nodes = ask_for_nodes(config, config.node, Deadline::after(kSlurmTimeout));
  return nodes && nodes->empty() && files_matching(config.run_dir + "/steps.*").empty() &&
         files_matching(config.run_dir + "/report.*").empty();
}

Diagnoses examine_set_up(const Config& config) {
  Diagnoses found;
  auto slurm = read_slurm_settings(config, Deadline::after(kSlurmTimeout));
  const bool runs_jobs = !slurm || !is_login_node(config);
  if (!slurm) {
    found.push_back(
        {Severity::kFail, "Slurm", "Slurm's settings are unknown: " + slurm.error().message,
         "Check that the controller is up, and that SlurmBinDir and SlurmConf are right."});
  } else if (runs_jobs) {
    diagnose_plugin(config, *slurm, found);
    diagnose_health_program(config, *slurm, found);
    diagnose_gate(config, *slurm, found);
  } else {
    diagnose_login_node(config, *slurm, found);
  }
  if (runs_jobs) {
    diagnose_recorder(config, found);
    diagnose_folders(config, found);
    diagnose_sources(config, found);
  }
  diagnose_user_queries(config, found);
  if (slurm) diagnose_remote_command(config, found);
  if (slurm) diagnose_annotate(config, *slurm, found);
  return found;
}

}  // namespace

void compare_config_files(const Config& config, std::string_view program, const std::string& file,
                          Diagnoses& found) {
  const std::string theirs = file.empty() ? kDefaultConfigPath : file;
  std::error_code missing;
  if (theirs == config.file || std::filesystem::equivalent(theirs, config.file, missing)) return;
  found.push_back(
      {Severity::kFail, "configuration",
       format("{} reads {}, and this command reads {}", program, theirs, config.file),
       format("Keep the settings in {}, which every program reads unless told otherwise.",
              kDefaultConfigPath)});
}

std::string without_comments(const std::string& path) {
  const auto text = read_file(path, 1 << 20).value_or("");
  std::string code;
  for (const auto line : split(text, '\n'))
    code.append(line.substr(0, line.find('#'))).append("\n");
  return code;
}

std::string installed_path(std::string_view below_prefix) {
  const std::filesystem::path program = read_link("/proc/self/exe").value_or("/usr/bin/stepmortem");
  return program.parent_path().parent_path() / below_prefix;
}

int run_doctor(const Config& config, const Request& request) {
  const Diagnoses found = examine_set_up(config);
  Json checks = Json::array();
  Page page(true, terminal_takes_colour());
  for (const auto& one : found) {
    const auto status = one.severity == Severity::kInfo ? "ok" : name_of(one.severity);
    checks.push_back(
        {{"status", status}, {"topic", one.topic}, {"summary", one.seen}, {"fix", one.fix}});
    page.add(format("{:<5} {}: {}", status, one.topic, one.seen),
             one.severity == Severity::kFail ? Page::kAlarm : Page::kPlain);
    if (!one.fix.empty()) page.add("      Fix: " + one.fix);
  }
  print(request.json
            ? to_document({{"format", kFormatVersion}, {"node", config.node}, {"checks", checks}})
            : page.text());
  const auto is_failure = [](const Diagnosis& one) { return one.severity == Severity::kFail; };
  return any_of(found, is_failure) ? kExitFailure : 0;
}

}  // namespace stepmortem
