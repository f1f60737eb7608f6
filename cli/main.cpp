
#include "cli/commands/commands.h"
#include "cli/output/table.h"
#include "cli/remote/ask_nodes.h"
#include "common/base/console.h"
#include "common/config/command_line.h"

namespace stepmortem {
namespace {

constexpr const char* kJsonHelp = "Print one JSON object";
constexpr const char* kTimeoutHelp = "How long to wait for the nodes (default: 25 s)";
constexpr const char* kHereHelp = "Print only this node's answer; --collect runs this on each node";
constexpr const char* kAmongHelp = "With --here, answer for those of these nodes that run here";
constexpr const char* kSymbolsHelp = "A folder with unstripped programs or debug files";

struct Command {
  int (*run)(const Config&, const Request&);
  Options options;
};

Options with_job_choice(Options options, Request& request) {
  return options
      .text("JOB", request.choice.job,
            "A job id as Slurm prints it, a bundle, or - for events on standard input")
      .text("--before", request.choice.before,
            "If the job id was reused, take the last job that began before this time")
      .flag("--collect", request.collect,
            "Fetch the events from the job's nodes too, by RemoteCommand")
      .text("-w,--nodelist", request.filter.nodes, "With --collect, ask these nodes")
      .text("--timeout", request.timeout, kTimeoutHelp)
      .text("--symbols", request.symbols_dir, kSymbolsHelp);
}

Options with_filter(Options options, Request& request) {
  FilterOptions& filter = request.filter;
  return options
      .text("-S,--starttime", filter.start,
            "Such as 2026-03-02T14:00 or now-1day (default: 7 days of the archive)")
      .text("-E,--endtime", filter.end, "Jobs that began by this time")
      .text("-u,--user", filter.users, "Names or uids")
      .text("-w,-N,--nodelist", filter.nodes, "Jobs that ran on one of these, such as cn[1-4]")
      .text("--blame", filter.blames, "Such as node,fabric")
      .text("--kind", filter.kinds,
            "Jobs with this kind of finding, such as port.down, or this family, such as lustre")
      .flag("--json", request.json, kJsonHelp);
}

std::vector<Command> add_commands(CommandLine& line, Request& request) {
  return {
      {run_show,
       with_job_choice(line.add_command("show", "Say why a job died and whose fault it was"),
                       request)
           .flag("--json", request.json, kJsonHelp)
           .flag("--html", request.html, "Print one self-contained web page")
           .flag("--full", request.full, "Add every frame and thread, registers and build-ids")
           .exclusive({"--json", "--html"})},
      {run_stacks,
       line.add_command("stacks", "Show where the ranks of a running job stand")
           .text("JOB", request.choice.job,
                 "A job id as Slurm prints it, or - for what --here printed")
           .flag("--json", request.json, kJsonHelp)
           .flag("--full", request.full, "Add every frame, thread and process")
           .text("--symbols", request.symbols_dir, kSymbolsHelp)
           .text("--timeout", request.timeout, kTimeoutHelp)
           .flag("--here", request.here, "Print this node's answer alone, for 'stacks -'")
           .text("--among", request.among, kAmongHelp)
           .exclusive({"--json", "--here"})},
      {run_export, line.add_command("export", "Print a job's events on this node, for 'show -'")
                       .text("JOB", request.choice.job, "A job id")
                       .flag("--json", request.json, "Print one JSON object, not one a line")
                       .flag("--here", request.here, kHereHelp)
                       .text("--among", request.among, kAmongHelp)
                       .exclusive({"--json", "--here"})},
      {run_explain,
       line.add_command("explain", "Find the known faults in any log")
           .texts("FILE", request.files,
                  "Logs, also compressed or in a tar or zip, or - for standard input")
           .flag("--json", request.json, kJsonHelp)
           .text("--symbols", request.symbols_dir, "A folder with the programs that crashed")
           .text("--rules", request.rules_file, "A file of site rules, in place of RulesFile")},
      {run_list, with_filter(line.add_command("list", "List troubled jobs"), request)
                     .flag("--all", request.filter.all, "List the others too")
                     .flag("--full", request.full, "Cut no row to the terminal's width")},
      {run_top,
       with_filter(
           line.add_command("top",
                            "Name suspect nodes, and sum up troubled jobs by cause, user and node"),
           request)
           .flag("--full", request.full, "Cut no row and no ranking")},
      {run_bundle,
       with_job_choice(line.add_command("bundle", "Pack a job's evidence for a vendor"), request)
           .text("-o,--output", request.output,
                 "The tar.gz to write (default: stepmortem-JOB.tar.gz)")
           .flag("--redact", request.redact, "Replace users, hosts, addresses, GUIDs and paths")},
      {run_node,
       line.add_command("node", "Show what the health check saw and did on a node")
           .text("[NAME]", request.node, "The node (default: this one)")
           .flag("--collect", request.collect, "Ask the node itself too, by RemoteCommand")
           .flag("--json", request.json, kJsonHelp)
           .text("--timeout", request.timeout, kTimeoutHelp)
           .flag("--here", request.here, kHereHelp)
           .text("--among", request.among, kAmongHelp)
           .exclusive({"--json", "--here"})},
      {run_fleet, line.add_command("fleet", "Show the health and the drains of all nodes")
                      .flag("--json", request.json, kJsonHelp)
                      .flag("--full", request.full, "Cut no list")
                      .flag("--collect", request.collect, "Ask every node too, by RemoteCommand")
                      .text("--timeout", request.timeout, kTimeoutHelp)
                      .flag("--here", request.here, kHereHelp)
                      .text("--among", request.among, kAmongHelp)
                      .exclusive({"--json", "--here"})},
      {run_annotate,
       line.add_command("annotate",
                        "Write the verdicts of troubled jobs into slurmdbd's SystemComment")
           .text("-S,--starttime", request.filter.start,
                 "Go over all jobs since this time again (default: the new ones of 7 days)")},
      {run_serve,
       line.add_command("serve",
                        "Answer users' queries; the recorder runs this for UserQueries=yes")},
      {run_doctor, line.add_command("doctor", "Find mistakes in this node's set-up")
                       .flag("--json", request.json, kJsonHelp)}};
}

int run_command(int argc, char** argv) {
  CommandLine command_line("stepmortem", "Reads the records of Slurm jobs and of this node.");
  Request request;
  request.width = terminal_width();
  const auto commands = add_commands(command_line, request);
  if (const auto status = command_line.parse(argc, argv, kExitUsage)) return *status;
  const auto* command = first_of(commands, [](auto& one) { return one.options.chosen(); });
  if (!request.among.empty()) {
    if (!request.here) return give_up({"--among needs --here"}, kExitUsage);
    const auto nodes = find_nodes_here(command_line.config_source(), request.among);
    if (!nodes) return give_up(nodes.error(), kExitFailure);
    int status = 0;
    for (const auto& config : *nodes) status = std::max(status, command->run(config, request));
    return status;
  }
  const auto config = load_config(command_line.config_source());
  if (!config) return give_up(config.error(), kExitUsage);
  return command ? command->run(*config, request) : kExitUsage;
}

}  // namespace
}  // namespace stepmortem

int main(int argc, char** argv) {
  return stepmortem::finish_output(stepmortem::run_command(argc, argv), stepmortem::kExitFailure);
}
