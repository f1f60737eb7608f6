#include "cli/verdict/lossy_links.h"

namespace stepmortem {
namespace {

// Returns the findings of the nodes that pass `test`, and can have played a part in the failure.
template <typename Test>
FindingList recent_findings(const FailedJob& job, const Test& test) {
  FindingList found = job.findings;
  erase_if(found, [&](const JobFinding* one) {
    return !test(*one) || one->use <= Use::kUnlikely || one->severity == Severity::kInfo ||
           one->time > job.failed_by || one->last_known < job.failed_by - kRetryTime;
  });
  return found;
}

FindingList troubled_links(const FailedJob& job, Scope scope) {
  return recent_findings(job, [&](const JobFinding& one) {
    return !one.log && one.facts.has_link_trouble && one.meaning().scope == scope &&
           one.meaning().role == Role::kContext;
  });
}

// A job that is cancelled or runs out of time has usually survived what its ports' counters show.
FindingList find_exhausted_retries(const FailedJob& job) {
  auto said = recent_findings(job, [](auto& one) { return one.facts.ran_out_of_retries; });
  if (!said.empty() || job.may_have_hung) return said;
  return recent_findings(job, [](auto& one) { return !one.log && one.facts.has_timed_out; });
}

// A connection that ran out of retries. `peer` is empty unless it is known to be one of the job's
// nodes.
struct LostConnection {
  std::string sender, peer;
};

std::vector<LostConnection> connections_in(const FindingList& retries, const FailedJob& job) {
  std::vector<LostConnection> connections;
  for (const auto* finding : retries) {
    const FindingFacts& facts = finding->facts;
    const std::string& peer = facts.peer_name.empty() ? facts.peer : facts.peer_name;
    // All ranks write to one output, so a line that names no host may be from any of them.
    const bool is_anonymous = finding->is_from_output() && facts.hosts.empty();
    for (const auto& sender : is_anonymous ? job.nodes : reporters_of(*finding)) {
      if (!died_first(peer, sender, job))
        connections.push_back({sender, job.nodes.count(peer) > 0 ? peer : std::string()});
    }
  }
  return connections;
}

enum class Crossing { kNo, kMaybe, kYes };

// `cable.nodes` are on its leaf. Two of them talk through that leaf alone, unless they also have
// rails on others.
Crossing judge_crossing(const JobFinding& cable, const LostConnection& connection) {
  const auto is_behind = [&](const std::string& node) { return cable.nodes.count(node) > 0; };
  const auto is_elsewhere = [&](auto& node) { return cable.nodes_elsewhere.count(node) > 0; };
  if (connection.peer.empty()) {
    if (cable.use == Use::kYes) return Crossing::kYes;
    return cable.nodes_elsewhere.empty() ? Crossing::kNo : Crossing::kMaybe;
  }
  const auto& [sender, peer] = connection;
  if (is_behind(sender) && is_behind(peer))
    return is_elsewhere(sender) || is_elsewhere(peer) ? Crossing::kMaybe : Crossing::kNo;
  const auto is_placed = [&](const std::string& node) {
    return is_behind(node) || is_elsewhere(node);
  };
  if (!is_placed(sender) || !is_placed(peer)) return Crossing::kMaybe;
  return is_behind(sender) || is_behind(peer) ? Crossing::kYes : Crossing::kNo;
}

std::optional<Tie> tie_of_cable(const JobFinding& cable,
                                const std::vector<LostConnection>& connections) {
  Crossing crossing = Crossing::kNo;
  for (const auto& connection : connections)
    crossing = std::max(crossing, judge_crossing(cable, connection));
  if (crossing == Crossing::kNo) return std::nullopt;
  if (cable.facts.was_there_before_step) return Tie::kOlderThanJob;
  return crossing == Crossing::kYes && !cable.has_few_errors ? Tie::kUsed : Tie::kUseUnknown;
}

bool is_at_an_end(const JobFinding& link, const std::vector<LostConnection>& connections) {
  return any_of(connections, [&](const LostConnection& connection) {
    return connection.peer.empty() ||
           link.nodes.count(connection.sender) + link.nodes.count(connection.peer) > 0;
  });
}

}  // namespace

std::optional<OutsideCause> find_lossy_link(const FailedJob& job) {
  auto links = troubled_links(job, Scope::kPort);
  auto cables = troubled_links(job, Scope::kCable);
  if (links.empty() && cables.empty()) return std::nullopt;
  const auto connections = connections_in(find_exhausted_retries(job), job);
  erase_if(links, [&](auto* link) { return !is_at_an_end(*link, connections); });
  std::optional<Tie> closest;
  for (const auto* cable : cables) closest = std::max(closest, tie_of_cable(*cable, connections));
  erase_if(cables,
           [&](auto* one) { return !closest || tie_of_cable(*one, connections) != closest; });
  if (links.empty() && cables.empty()) return std::nullopt;

  OutsideCause cause{CauseForm::kLossyLink, Blame::kUnknown, nullptr, links, Tie::kUsed};
  if (links.empty()) {
    cause.blame = Blame::kFabric;
    cause.tie = *closest;
    const auto& far_switch = cables.front()->facts.switch_name;
    if (all_of(cables, [&](auto* one) { return one->facts.switch_name == far_switch; }))
      cause.shared = far_switch;
  } else if (closest != Tie::kUsed && nodes_in(links).size() == 1) {
    cause.blame = Blame::kNode;
    cause.culprits = nodes_in(links);
    cables.clear();
  }
  cause.evidence.insert(cause.evidence.end(), cables.begin(), cables.end());
  cause.finding = cause.evidence.front();
  return cause;
}

FindingList find_troubled_ports(const FailedJob& job) {
  return recent_findings(job, [](const JobFinding& one) {
    return !one.log && one.meaning().scope == Scope::kPort &&
           (one.facts.has_timed_out || one.facts.has_link_trouble);
  });
}

}  // namespace stepmortem
