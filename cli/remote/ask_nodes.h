// Runs this program on other nodes by RemoteCommand. Slurm must not be the way there: whatever it
// starts on a node makes it run the site's Prolog and task hooks.
#pragma once

#include <set>

#include "cli/files/line_sink.h"
#include "cli/remote/node_answers.h"
#include "common/config/config.h"
#include "common/events/event.h"

namespace stepmortem {

// The nodes that gave no answer, by why not.
using Unanswered = std::map<std::string, std::set<std::string>>;

struct NodeQuestion {
  std::vector<std::string> arguments;  // With which the program prints to_answer_lines().
  Duration longest_answer{};           // That takes no longer on a node that is well.
};

// `take` is called once for each node that answers. The caller reads its own node itself.
Unanswered ask_nodes(const Config& config, const std::set<std::string>& nodes,
                     const NodeQuestion& question, Deadline deadline,
                     const AnswerJoiner::Take& take, const AnswerJoiner::Take& take_event = {});

// For a command that prints with print_events_as_answer().
Unanswered ask_nodes_for_events(const Config& config, const std::set<std::string>& nodes,
                                std::vector<std::string> arguments, Deadline deadline,
                                const LineSink& sink);
void print_events_as_answer(const Config& config, const Result<Events>& events);

// One command line for many hosts cannot tell each its name. This gives the configuration of each
// node of `hostlist` that runs on this host.
Result<std::vector<Config>> find_nodes_here(const ConfigSource& source,
                                            const std::string& hostlist);

}  // namespace stepmortem
