#include <functional>

#include "cli/commands.h"
#include "common/base/console.h"
#include "common/config/command_line.h"

namespace stepmortem {
namespace {

constexpr const char* kJsonHelp = "Print one JSON object";

struct Command {
  Options options;
  std::function<int(const Config&)> run;
};

Command add_show(CommandLine& command_line, ShowOptions& show) {
  return {command_line.add_command("show", "Say why a job died and whose fault it was")
              .text("JOB", show.job, "A job id, or - for events on standard input")
              .flag("--json", show.json, kJsonHelp)
              .flag("--full", show.full, "Add every frame and thread, registers and build-ids"),
          [&](const Config& config) { return run_show(config, show); }};
}

Command add_export(CommandLine& command_line, ExportOptions& exported) {
  return {command_line.add_command("export", "Print a job's events on this node, for 'show -'")
              .text("JOB", exported.job, "A job id")
              .flag("--json", exported.json, "Print one JSON object, not one a line"),
          [&](const Config& config) { return run_export(config, exported); }};
}

Command add_explain(CommandLine& command_line, ExplainOptions& explain) {
  return {command_line.add_command("explain", "Find the known faults in any log")
              .texts("FILE", explain.files, "Logs, compressed or not, or - for standard input")
              .flag("--json", explain.json, kJsonHelp)
              .text("--symbols", explain.symbols_dir, "A folder with the programs that crashed")
              .text("--rules", explain.rules_file, "A file of site rules, in place of RulesFile"),
          [&](const Config& config) { return run_explain(config, explain); }};
}

Command add_list(CommandLine& command_line, ListOptions& list) {
  return {command_line.add_command("list", "List troubled jobs")
              .flag("--all", list.all, "List the others too")
              .flag("--json", list.json, kJsonHelp),
          [&](const Config& config) { return run_list(config, list); }};
}

Command add_node(CommandLine& command_line, NodeOptions& node) {
  return {command_line.add_command("node", "Show what the health check saw and did on this node")
              .flag("--json", node.json, kJsonHelp),
          [&](const Config& config) { return run_node(config, node); }};
}

int run_command(int argc, char** argv) {
  CommandLine command_line("stepmortem", "Reads the records of Slurm jobs and of this node.");
  ShowOptions show;
  ExportOptions exported;
  ExplainOptions explain;
  ListOptions list;
  NodeOptions node;
  const Command commands[] = {add_show(command_line, show), add_export(command_line, exported),
                              add_explain(command_line, explain), add_list(command_line, list),
                              add_node(command_line, node)};
  if (const auto status = command_line.parse(argc, argv, kExitUsage)) return *status;
  const auto config = load_config(command_line.config_source());
  if (!config) {
    complain(config.error().message);
    return kExitUsage;
  }
  for (const auto& command : commands) {
    if (command.options.chosen()) return command.run(*config);
  }
  return kExitUsage;
}

}  // namespace
}  // namespace stepmortem

int main(int argc, char** argv) {
  return stepmortem::finish_output(stepmortem::run_command(argc, argv), stepmortem::kExitFailure);
}
