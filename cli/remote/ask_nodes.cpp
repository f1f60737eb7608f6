#include "cli/remote/ask_nodes.h"

#include <poll.h>
#include <unistd.h>

#include <deque>
#include <list>

#include "cli/remote/remote_command.h"
#include "cli/slurm/node_table.h"
#include "common/base/console.h"
#include "common/base/hostlist.h"
#include "common/config/folders.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// clush starts this many too.
constexpr std::size_t kMostAtOnce = 64;
constexpr Duration kTimeToLogIn = 4s;
constexpr Duration kTimeToSendEvents = 3s;
constexpr const char* kTooLate = "no answer in time";

// One run of RemoteCommand goes to these nodes.
struct Destination {
  std::map<std::string, std::string> hosts;  // The key is the node's name.
  bool seems_dead = false;
};

std::set<std::string> hosts_of(const Destination& destination) {
  std::set<std::string> hosts;
  for (const auto& [node, host] : destination.hosts) hosts.insert(host);
  return hosts;
}

struct Call {
  Call(Destination its_destination, const ChildTask& task)
      : destination(std::move(its_destination)), command(task), errors(hosts_of(destination)) {}

  Destination destination;
  Child command;
  HostErrors errors;
};

class NodeAsker {
 public:
  NodeAsker(const Config& config, const NodeQuestion& question, Deadline deadline)
      : config_(config), question_(question), deadline_(deadline) {}

  // Without the controller, a node's name is its address, as it is by Slurm's default.
  void plan(const std::set<std::string>& nodes) {
    const auto table = read_node_table(config_, deadline_.within(deadline_.remaining() / 4));
    for (const auto& node : nodes) {
      const SlurmNode* known = table && table->count(node) > 0 ? &table->at(node) : nullptr;
      const std::string& host = known && !known->address.empty() ? known->address : node;
      const std::string why = table && !known                    ? "Slurm has no such node"
                              : known && is_switched_off(*known) ? "it is powered down"
                              : starts_with(host, "-")           ? "its address is no host's name"
                                                                 : "";
      if (!why.empty()) {
        fail(node, host, why);
        continue;
      }
      if (waiting_.empty() || !takes_hostlist(config_))
        waiting_.push_back({{}, !takes_hostlist(config_) && known && !responds(*known)});
      waiting_.back().hosts[node] = host;
    }
    std::stable_partition(waiting_.begin(), waiting_.end(),
                          [](const Destination& one) { return !one.seems_dead; });
  }

  void ask(const AnswerJoiner::Take& take, const AnswerJoiner::Take& take_event) {
    AnswerJoiner answers(
        [&](const std::string& node, std::string_view answer) {
          if (!is_awaited(node)) return;
          current_call_->destination.hosts.erase(node);
          take(node, answer);
        },
        [&](const std::string& node, std::string_view line) {
          if (take_event && is_awaited(node)) take_event(node, line);
        });
    for (start_calls(); !calls_.empty(); start_calls()) {
      wait_for_output();
      calls_.remove_if([&](Call& call) { return follow(call, answers); });
    }
    for (const auto& destination : waiting_) {
      for (const auto& [node, host] : destination.hosts)
        fail(node, host, "not asked in time; raise --timeout, or set RemoteCommand to clush");
    }
  }

  Unanswered take_unanswered() {
    Unanswered unanswered;
    for (auto& [general, similar] : failures_) {
      auto& nodes = unanswered[similar.reasons.size() == 1 ? *similar.reasons.begin() : general];
      nodes.merge(similar.nodes);
    }
    return unanswered;
  }

 private:
  struct SimilarFailures {
    std::set<std::string> nodes, reasons;
  };

  // An answer counts only if it is the node's first, and does not come from another host.
  bool is_awaited(const std::string& node) const {
    const auto host = current_call_->destination.hosts.find(node);
    return host != current_call_->destination.hosts.end() &&
           (label_ == host->second || !current_call_->errors.is_host(label_));
  }

  void fail(const std::string& node, const std::string& host, const std::string& why) {
    // The host is taken out of a reason such as "ssh: connect to host cn7 port 22", so that a
    // thousand such nodes get one line.
    SimilarFailures& similar = failures_[replace_word(why, host, "HOST")];
    similar.nodes.insert(node);
    similar.reasons.insert(why);
  }

  void start_calls() {
    while (!waiting_.empty() && calls_.size() < kMostAtOnce && !deadline_.passed()) {
      Destination next = std::move(waiting_.front());
      waiting_.pop_front();
      std::set<std::string> nodes;
      for (const auto& [node, host] : next.hosts) nodes.insert(node);
      auto arguments = question_.arguments;
      arguments.push_back(
          format("--{}={}", takes_hostlist(config_) ? "among" : "node", compress_hostlist(nodes)));
      // A dead host may never refuse, and must not keep the admin or other nodes waiting for long.
      const bool has_short_limit =
          next.seems_dead || calls_.size() + waiting_.size() >= kMostAtOnce;
      const auto task = remote_task(
          config_, compress_hostlist(hosts_of(next)), arguments,
          has_short_limit ? kTimeToLogIn + question_.longest_answer : deadline_.remaining());
      calls_.emplace_back(std::move(next), task);
    }
  }

  void wait_for_output() const {
    auto outputs = transformed(calls_, [](const Call& call) {
      return pollfd{call.command.output_fd(), POLLIN, 0};
    });
    const bool one_is_exiting = any_of(outputs, [](const pollfd& one) { return one.fd < 0; });
    poll(outputs.data(), outputs.size(), one_is_exiting ? 1 : 20);
  }

  // Returns whether the call is over.
  bool follow(Call& call, AnswerJoiner& answers) {
    const auto outcome = call.command.outcome();
    if (outcome) call.command.output() += '\n';
    take_lines(call.command.output(), [&](std::string_view line) {
      current_call_ = &call;
      label_ = line.substr(0, line.find(": "));
      if (!answers.add(line)) return call.errors.add(line);
      call.command.renew_time_limit();
    });
    if (!outcome && !deadline_.passed()) return false;
    const bool is_late = !outcome || (!*outcome && outcome->error().code == ETIMEDOUT);
    for (const auto& [node, host] : call.destination.hosts) {
      const auto said = call.errors.about(host);
      fail(node, host,
           is_late         ? (said.empty() ? kTooLate : format("{} ({})", kTooLate, said))
           : !said.empty() ? said
           : *outcome      ? "stepmortem gave no answer there"
                           : outcome->error().message);
    }
    return true;
  }

  const Config& config_;
  const NodeQuestion& question_;
  const Deadline deadline_;
  std::deque<Destination> waiting_;
  std::list<Call> calls_;
  Call* current_call_ = nullptr;  // The line that is being read comes from this call.
  std::string label_;  // This is the start of that line, where clush and pdsh put the host.
  std::map<std::string, SimilarFailures> failures_;  // The key is the reason without its host.
};

}  // namespace

Unanswered ask_nodes(const Config& config, const std::set<std::string>& nodes,
                     const NodeQuestion& question, Deadline deadline,
                     const AnswerJoiner::Take& take, const AnswerJoiner::Take& take_event) {
  if (nodes.empty()) return {};
  if (geteuid() != 0) return {{"only root can ask other nodes", nodes}};
  NodeAsker asker(config, question, deadline);
  asker.plan(nodes);
  asker.ask(take, take_event);
  return asker.take_unanswered();
}

Unanswered ask_nodes_for_events(const Config& config, const std::set<std::string>& nodes,
                                std::vector<std::string> arguments, Deadline deadline,
                                const LineSink& sink) {
  Unanswered failed;
  const auto take_notes = [&](const std::string& node, std::string_view answer) {
    const auto notes = decode_answer<std::vector<std::string>>(answer);
    if (!notes) failed[notes.error().message].insert(node);
    for (const auto& note : notes.value_or({})) sink.note(format("On {}: {}", node, note));
  };
  const auto take_event = [&](const std::string& node, std::string_view line) {
    sink.line(line, {"the answer of " + node});
  };
  Unanswered silent = ask_nodes(config, nodes, {std::move(arguments), kTimeToSendEvents}, deadline,
                                take_notes, take_event);
  for (auto& [why, names] : failed) silent[why].merge(names);
  return silent;
}

void print_events_as_answer(const Config& config, const Result<Events>& events) {
  if (events) {
    for (const auto& event : events->list) print(to_event_lines(config.node, to_line(event.json)));
  }
  const auto notes = events ? Result(events->notes) : events.error();
  print(to_answer_lines(config.node, trim(encode_answer(notes))));
}

Result<std::vector<Config>> find_nodes_here(const ConfigSource& source,
                                            const std::string& hostlist) {
  const auto own = load_config(source);
  if (!own) return own.error();
  const auto nodes = expand_hostlist(hostlist);
  if (nodes.count(own->node) > 0) return std::vector{*own};
  // Slurm knows this host by another name. The files in RunDir show which.
  std::vector<Config> found;
  for (const auto& node : nodes) {
    auto config = load_config({source.path, node});
    if (!config) return config.error();
    const std::array traces{open_steps_directory(*config), latest_snapshot_path(*config),
                            health_report_path(*config)};
    if (any_of(traces, path_exists)) found.push_back(std::move(*config));
  }
  if (found.empty()) return Error{"no node that was asked has run anything here since the boot"};
  return found;
}

}  // namespace stepmortem
