#include "cli/remote/collect.h"

#include <unistd.h>

#include "cli/remote/ask_nodes.h"
#include "cli/slurm/job_state.h"
#include "cli/slurm/node_table.h"
#include "common/base/hostlist.h"

namespace stepmortem {
namespace {

Result<std::set<std::string>> find_nodes_to_collect_from(const Config& config, const JobName& name,
                                                         const CollectOptions& options) {
  if (!options.nodes.empty()) {
    if (const auto good = check_hostlist(options.nodes); !good)
      return Error{format("'{}' is not a list of nodes: {}", options.nodes, good.error().message)};
    return expand_hostlist(options.nodes);
  }
  const auto job = name.alias.empty()
                       ? name.id
                       : ask_for_job_id(config, name.alias, Deadline::after(kSlurmTimeout));
  const auto told = job ? ask_slurm(config, *job, false) : job.error();
  if (!told && told.error().code != ENOENT)
    return Error{
        format("cannot learn the job's nodes: {}; name them with -w", told.error().message)};
  auto nodes = told ? expand_hostlist(told->nodes) : std::set<std::string>();
  // Slurm names only the nodes of the last run.
  if (told && told->restarts.value_or(0) == 0) return nodes;
  const auto table = read_node_table(config);
  if (!table) return table.error();
  for (const auto& [node, record] : *table) {
    if (responds(record)) nodes.insert(node);
  }
  return nodes;
}

}  // namespace

Result<void> collect_events(const Config& config, const JobName& name,
                            const CollectOptions& options, const LineSink& sink) {
  if (geteuid() != 0) return Error{"only root can collect events from other nodes"};
  auto nodes = find_nodes_to_collect_from(config, name, options);
  if (!nodes) return nodes.error();
  nodes->erase(config.node);
  const auto job = name.alias.empty() ? std::to_string(name.id) : name.alias;
  for (const auto& [why, silent] : ask_nodes_for_events(config, *nodes, {"export", job, "--here"},
                                                        Deadline::after(options.timeout), sink)) {
    sink.note(format("No events from {}: {}.", compress_hostlist(silent), why));
  }
  return {};
}

}  // namespace stepmortem
