#include "healthcheck/slurm/scontrol.h"

#include <algorithm>
#include <cctype>
#include <random>

#include "common/base/hostlist.h"
#include "common/config/slurm_command.h"
#include "healthcheck/slurm/failed_hooks.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// Slurm's own MessageTimeout is 10 s, and its message is better than ours.
constexpr Duration kCommandTimeout = 12s;
constexpr Duration kLeastTimeForCommand = 1s;
// A wait must leave this much time for the commands that follow it.
constexpr Duration kTimeToAct = 12s;
constexpr char kEndOfField = '\x1f';

std::string_view word_after(std::string_view line, std::string_view key) {
  line.remove_prefix(key.size());
  return line.substr(0, line.find(' '));
}

// scontrol prints a reason as "text [root@1767225600]".
void take_reason(std::string_view text, NodeRecord& node) {
  const auto stamp = text.rfind(" [");
  const auto at = text.rfind('@');
  if (stamp != std::string_view::npos && at != std::string_view::npos && at > stamp &&
      ends_with(text, "]")) {
    node.reason_time =
        parse_integer<std::int64_t>(text.substr(at + 1, text.size() - at - 2)).value_or(0);
    text = text.substr(0, stamp);
  }
  node.reason = text;
}

// There is a row for each partition. Warnings may come before it, and a reason may hold anything.
std::optional<NodeRecord> parse_sinfo_record(std::string_view output, const std::string& name) {
  const auto fields = split(output, kEndOfField);
  if (fields.size() < 5 || fields[0].substr(fields[0].rfind('\n') + 1) != name) return std::nullopt;
  NodeRecord node{name};
  std::string states(fields[1]);
  std::transform(states.begin(), states.end(), states.begin(),
                 [](unsigned char letter) { return std::toupper(letter); });
  for (const auto state : split(states, '+')) node.states.emplace_back(state);
  if (!is_held_for_a_reason(fields[1])) return node;
  // Without a reason, the time is "Unknown" and the text is "none".
  node.reason_time = parse_integer<std::int64_t>(fields[2]).value_or(0);
  if (node.reason_time != 0 || fields[3] != "none") node.reason = fields[3];
  return node;
}

}  // namespace

std::vector<NodeRecord> parse_node_records(std::string_view output) {
  constexpr std::string_view kName = "NodeName=";
  constexpr std::string_view kState = "   State=";
  constexpr std::string_view kReason = "   Reason=";
  constexpr std::string_view kMoreReason = "          ";
  std::vector<NodeRecord> nodes;
  bool in_reason = false;
  for (const auto line : split(output, '\n')) {
    if (starts_with(line, kName)) nodes.push_back({std::string(word_after(line, kName))});
    if (nodes.empty()) continue;
    NodeRecord& node = nodes.back();
    in_reason = in_reason && starts_with(line, kMoreReason);
    if (in_reason) node.reason += format("\n{}", line.substr(kMoreReason.size()));
    // Only the first State and Reason count, because a node's comment comes later and may hold
    // anything.
    if (starts_with(line, kState) && node.states.empty()) {
      for (const auto state : split(word_after(line, kState), '+')) node.states.emplace_back(state);
    } else if (starts_with(line, kReason) && node.reason.empty()) {
      take_reason(line.substr(kReason.size()), node);
      in_reason = true;
    }
  }
  return nodes;
}

Result<std::string> ScontrolCluster::run(std::string_view program,
                                         std::vector<std::string> arguments) {
  if (deadline_.remaining() < kLeastTimeForCommand) {
    return Error{format("no time left in this run for {} {}", program, arguments.front())};
  }
  return run_slurm_command(config_, std::string(program), std::move(arguments),
                           deadline_.within(kCommandTimeout));
}

Result<NodeRecord> ScontrolCluster::read_this_node() {
  // `scontrol show node NAME` would fetch the whole table, under the controller's write lock.
  const auto output =
      run("sinfo", {"--nodes=" + config_.node, "--Node", "--all", "--local", "--noheader",
                    format("--Format=NodeList:0{0},StateComplete:0{0},TimeStamp:0{0},Reason:0{0}",
                           kEndOfField)});
  if (!output) return output.error();
  if (auto node = parse_sinfo_record(*output, config_.node)) return std::move(*node);
  return Error{
      format("sinfo does not list {}: that is not this node's name in Slurm, or it is in "
             "no partition",
             config_.node)};
}

Result<std::string> ScontrolCluster::find_failed_hook(Duration since) {
  auto settings = read_slurm_settings(config_, deadline_.within(kCommandTimeout));
  if (!settings) return settings.error();
  return search_slurmd_log(config_, (*settings)["SlurmdLogFile"], since,
                           deadline_.within(kCommandTimeout));
}

Result<NodeTable> ScontrolCluster::read_all_nodes() {
  const auto output = run("scontrol", {"show", "node"});
  if (!output) return output.error();
  NodeTable table;
  for (auto& node : parse_node_records(*output)) {
    ++table.node_count;
    if (!node.reason.empty()) table.with_reason.push_back(std::move(node));
  }
  if (table.node_count == 0) return Error{"scontrol show listed no nodes"};
  return table;
}

Result<std::size_t> ScontrolCluster::count_nodes() {
  constexpr std::string_view kNodes = "Nodes=";
  const auto output = run("scontrol", {"show", "partition"});
  if (!output) return output.error();
  std::set<std::string_view> lists;  // Partitions overlap, and often have the same nodes.
  for (const auto word : words(*output)) {
    if (starts_with(word, kNodes) && word != "Nodes=(null)")
      lists.insert(word.substr(kNodes.size()));
  }
  std::set<std::string> nodes;
  for (const auto list : lists) nodes.merge(expand_hostlist(list));
  if (nodes.count(config_.node) == 0)
    return Error{format("scontrol show partition does not list {}", config_.node)};
  return nodes.size();
}

Result<void> ScontrolCluster::update(std::vector<std::string> changes) {
  changes.insert(changes.begin(), {"update", "NodeName=" + config_.node});
  const auto output = run("scontrol", std::move(changes));
  if (!output) return output.error();
  return {};
}

Result<void> ScontrolCluster::drain(const std::string& reason) {
  return update({"State=DRAIN", "Reason=" + reason});
}

Result<void> ScontrolCluster::undrain() {
  // RESUME would also clear DOWN, and cancel a reboot.
  return update({"State=UNDRAIN"});
}

void ScontrolCluster::wait(Duration span) {
  // The span is random. If it were cut off at the limit, many nodes would wake at that same moment.
  const Duration most = deadline_.remaining() - kTimeToAct;
  if (most > Duration()) sleep_for(span % most);
}

double ScontrolCluster::random_share() {
  std::random_device source;
  return std::uniform_real_distribution<double>()(source);
}

Result<std::vector<std::string>> ScontrolCluster::read_running_jobs() {
  const auto output = run("scontrol", {"listpids", "*", config_.node});
  if (!output) return output.error();
  std::set<std::string> jobs;
  for (const auto line : split(*output, '\n')) {
    const auto fields = words(line);  // A line has the pid, the job, the step and the ranks.
    if (fields.size() >= 3 && parse_integer<int>(fields[0]) &&
        parse_integer<std::uint32_t>(fields[1]))
      jobs.emplace(fields[1]);
  }
  return std::vector<std::string>(jobs.begin(), jobs.end());
}

}  // namespace stepmortem
