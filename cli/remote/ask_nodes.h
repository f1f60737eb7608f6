// Runs this program on other nodes by RemoteCommand. It must not use Slurm for that, because Slurm
// runs the site's Prolog and task hooks for whatever it starts on a node.
#pragma once

#include <set>

#include "cli/files/line_sink.h"
#include "cli/remote/node_answers.h"
#include "common/config/config.h"
#include "common/events/event.h"

namespace stepmortem {

// This maps each reason for a missing answer to the nodes that it applies to.
using Unanswered = std::map<std::string, std::set<std::string>>;

struct NodeQuestion {
  std::vector<std::string> arguments;  // These must make the program print with to_answer_lines().
  Duration longest_answer{};           // A healthy node answers within this time.
};

// `take` is called once for each node that answers. The caller reads its own node itself.
Unanswered ask_nodes(const Config& config, const std::set<std::string>& nodes,
                     const NodeQuestion& question, Deadline deadline,
                     const AnswerJoiner::Take& take, const AnswerJoiner::Take& take_event = {});

// This is ask_nodes() for a command that prints with print_events_as_answer().
Unanswered ask_nodes_for_events(const Config& config, const std::set<std::string>& nodes,
                                std::vector<std::string> arguments, Deadline deadline,
                                const LineSink& sink);
void print_events_as_answer(const Config& config, const Result<Events>& events);

// clush and pdsh give all hosts the same command line, which so cannot tell a host its node's name.
// This returns the configuration of each node of `hostlist` that runs on this host.
Result<std::vector<Config>> find_nodes_here(const ConfigSource& source,
                                            const std::string& hostlist);

}  // namespace stepmortem
