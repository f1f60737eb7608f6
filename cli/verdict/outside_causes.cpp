#include "cli/verdict/outside_causes.h"

#include <functional>

#include "cli/verdict/lossy_links.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;
using Scopes = std::initializer_list<Scope>;

// Losses further apart than this are not one event.
constexpr Duration kSameMoment = 1min;

// Whether the job showed signs of a fault of this scope.
bool has_complained(const FailedJob& job, Scope scope) {
  if (scope == Scope::kDimm) return job.took_sigbus;
  return any_of(job.findings, [&](const JobFinding* finding) {
    const Kind& kind = finding->meaning();
    if (finding->severity == Severity::kInfo || finding->kind == kind::kRankDied) return false;
    const bool waited = kind.role == Role::kVictim;
    if (scope == Scope::kGpu || scope == Scope::kStorage)
      return finding->is_from_output() && (kind.scope == scope || (waited && scope == Scope::kGpu));
    return waited || (kind.role == Role::kSymptom && !finding->over_at &&
                      finding->last_known >= job.failed_by - kRetryTime);
  });
}

// Whether the job used the part that failed, or showed signs of the fault.
bool was_used(const JobFinding& finding, const FailedJob& job) {
  const Scope scope = finding.meaning().scope;
  const Duration long_ago = job.failed_by - kRetryTime;
  // A job that ran on for long after an Xid may have done without that GPU. Nor does an NFS
  // server's long silence make a job exit: its callers wait.
  const bool is_stale =
      !job.may_have_hung &&
      ((scope == Scope::kGpu && finding.last_known < long_ago) ||
       (scope == Scope::kStorage && finding.facts.is_ongoing && finding.time < long_ago));
  return (finding.use == Use::kYes && !is_stale) || has_complained(job, scope);
}

// A file system's callers wait for it to come back. Connections do not outlast a link.
bool was_over(const JobFinding& finding, const FailedJob& job) {
  const Kind& kind = finding.meaning();
  if (kind.lasts == kUntilReboot) return false;
  const bool is_waited_for = kind.scope == Scope::kFileSystem || kind.scope == Scope::kStorage;
  if (finding.over_at) return is_waited_for || job.failed_by - *finding.over_at > kRetryTime;
  return finding.last_known < job.failed_by - (kind.lasts == kUntilOver ? kRetryTime : kind.lasts);
}

// Returns the findings about these scopes that were there when the job failed, and can play this
// role.
FindingList present(const FailedJob& job, Role role, Scopes scopes) {
  FindingList found;
  for (const auto* finding : job.findings) {
    const Kind& kind = finding->meaning();
    // If the whole node ran out of memory, that is a cause, and no failure of the job's.
    const Role its_role =
        kind.scope == Scope::kMemory && kind.role == Role::kFailure ? Role::kCause : kind.role;
    if (its_role != role || !has(scopes, kind.scope) ||
        finding->severity < (role == Role::kCause ? Severity::kFail : Severity::kWarn) ||
        finding->blame == Blame::kApplication || finding->blame == Blame::kNone) {
      continue;
    }
    // A cause that only the output tells of is weighed with the program's other errors.
    if (role == Role::kCause && finding->is_from_output()) continue;
    if (finding->use == Use::kNo ||
        (finding->use == Use::kUnlikely && !has_complained(job, kind.scope)))
      continue;
    if (finding->time <= job.failed_by && !was_over(*finding, job)) found.push_back(finding);
  }
  return found;
}

bool is_new(const JobFinding* finding) {
  return !finding->facts.was_there_before_step;
}

Tie tie_by_age(const JobFinding& finding) {
  return is_new(&finding) ? Tie::kUseUnknown : Tie::kOlderThanJob;
}

OutsideCause cause_from(const JobFinding& finding, FindingList evidence) {
  return {CauseForm::kOneFinding, finding.blame,       &finding,
          std::move(evidence),    tie_by_age(finding), finding.nodes};
}

template <Scope... kScopes>
std::optional<OutsideCause> find_fault_of(const FailedJob& job) {
  auto found = present(job, Role::kCause, {kScopes...});
  if (found.empty()) return std::nullopt;
  // A site's own rule has the site's own next step.
  sort_by(found,
          [&](auto* one) { return std::pair(!was_used(*one, job), !is_site_kind(one->kind)); });
  return cause_from(*found.front(), found);
}

// A snapshot cannot say when a link was lost. If the port's own event shows that it was after the
// failure, the snapshot's finding does not count either.
FindingList find_lost_links(const FailedJob& job) {
  auto lost = present(job, Role::kCause, {Scope::kPort, Scope::kIpoibGroup, Scope::kRoceAddress});
  std::set<std::string> too_late;
  for (const auto* finding : job.findings) {
    if (finding->kind == kind::kLinkDown && finding->time > job.failed_by)
      too_late.insert(finding->nodes.begin(), finding->nodes.end());
  }
  erase_if(lost, [&](auto* one) { return !one->is_timed && includes(too_late, one->nodes); });
  return lost;
}

std::optional<OutsideCause> find_lost_link(const FailedJob& job) {
  auto lost = find_lost_links(job);
  if (lost.empty()) return std::nullopt;
  if (any_of(lost, is_new)) erase_if(lost, std::not_fn(is_new));
  sort_by(lost, [](auto* one) { return std::pair(!one->is_timed, one->time); });
  const JobFinding& first = *lost.front();
  const auto nodes = nodes_in(lost);
  const auto is_elsewhere_at_once = [&](const JobFinding* other) {
    return other->is_timed && other->nodes != std::set{first.first_node} &&
           other->time - first.time < kSameMoment;
  };
  const bool others_are_timed =
      any_of(lost, [&](auto* other) { return other->is_timed && other->nodes != first.nodes; });
  if (nodes.size() == 1 || (others_are_timed && !any_of(lost, is_elsewhere_at_once))) {
    // The snapshot's finding says more than the event's, such as on which switch.
    const auto* snapshot =
        first_of(lost, [&](auto* one) { return !one->is_timed && one->nodes == first.nodes; });
    return cause_from(snapshot ? **snapshot : first, lost);
  }
  std::set<std::string> switches;
  for (const auto* finding : lost) {
    if (finding->facts.switch_name) switches.insert(*finding->facts.switch_name);
  }
  const auto are_all = [&](Scope scope) {
    return all_of(lost, [&](auto* one) { return one->meaning().scope == scope; });
  };
  const CauseForm form = are_all(Scope::kRoceAddress)  ? CauseForm::kRoceAddresses
                         : are_all(Scope::kIpoibGroup) ? CauseForm::kIpoibGroups
                                                       : CauseForm::kLinks;
  OutsideCause cause{form, Blame::kFabric, &first, lost, tie_by_age(first), {}, nodes};
  if (switches.size() == 1) cause.shared = *switches.begin();
  return cause;
}

// Finds the one peer that most of the complaining nodes name. The caller gives it a form and blame.
std::optional<OutsideCause> find_common_peer(const FailedJob& job, Scope scope) {
  std::map<std::string, OutsideCause> by_peer;
  std::set<std::string> everyone;
  for (const auto* finding : present(job, Role::kSymptom, {scope})) {
    const FindingFacts& facts = finding->facts;
    if (facts.peer.empty()) continue;
    OutsideCause& complaints = by_peer[facts.peer];
    if (!complaints.finding) complaints.finding = finding;
    complaints.shared =
        facts.peer_name.empty() ? complaints.shared.value_or(facts.peer) : facts.peer_name;
    const auto reporters = reporters_of(*finding);
    complaints.reporters.insert(reporters.begin(), reporters.end());
    everyone.insert(reporters.begin(), reporters.end());
    complaints.evidence.push_back(finding);
  }
  std::optional<OutsideCause> common;
  for (auto& [peer, complaints] : by_peer) {
    if (complaints.reporters.size() * 2 <= everyone.size()) continue;
    if (common) return std::nullopt;
    common = std::move(complaints);
  }
  return common;
}

// One client among many that loses a server may as well be at fault itself.
std::optional<OutsideCause> find_lost_server(const FailedJob& job) {
  auto cause = find_common_peer(job, Scope::kFileSystem);
  if (!cause || cause->reporters.size() * 2 <= job.nodes.size()) return std::nullopt;
  cause->form = CauseForm::kLustreServer;
  cause->blame = Blame::kStorage;
  return cause;
}

// Any other error, such as "receiver not ready", is an answer from the peer itself. A peer in the
// job's output is one of its ranks, even if it is named only by its address.
bool names_unreachable_node(const OutsideCause& complaints, const FailedJob& job) {
  const bool is_ours = job.nodes.count(*complaints.shared) > 0;
  return all_of(complaints.evidence, [&](const JobFinding* one) {
    return one->facts.ran_out_of_retries && (is_ours || one->is_from_output());
  });
}

std::optional<OutsideCause> find_failed_peer(const FailedJob& job) {
  auto cause = find_common_peer(job, Scope::kPeer);
  if (!cause || names_unreachable_node(*cause, job)) return std::nullopt;
  const bool is_ours = job.nodes.count(*cause->shared) > 0;
  if (cause->reporters.size() < 2 && (is_ours || job.nodes.size() > 1)) return std::nullopt;
  cause->form = CauseForm::kPeer;
  cause->blame = is_ours ? Blame::kNode : Blame::kPeer;
  if (is_ours) cause->culprits = {*cause->shared};
  return cause;
}

bool was_used(const OutsideCause& cause, const FailedJob& job) {
  return any_of(cause.evidence, [&](auto* one) { return was_used(*one, job); });
}

// A cause comes with the tie that its age alone gives it. Only a lossy link has had the job's
// complaints weighed already.
Tie measure_tie(const OutsideCause& cause, const FailedJob& job) {
  if (cause.form == CauseForm::kLossyLink || !was_used(cause, job)) return cause.tie;
  // A program that finds no GPU has complained of the one that Slurm gave it.
  const bool misses_its_gpu = cause.finding->meaning().scope == Scope::kGpu &&
                              cause.finding->use == Use::kYes && has_complained(job, Scope::kGpu);
  const bool complained = misses_its_gpu || !find_symptoms(job).empty();
  if (cause.tie == Tie::kOlderThanJob)
    return complained ? Tie::kOlderButComplainedOf : Tie::kOlderThanJob;
  return complained ? Tie::kComplainedOf : Tie::kUsed;
}

// The deepest comes first: a broken node loses its links, and a node without links its servers.
constexpr std::optional<OutsideCause> (*kFindersByDepth[])(const FailedJob&) = {
    find_fault_of<Scope::kNode, Scope::kAdapter, Scope::kGpu, Scope::kDimm>,
    find_fault_of<Scope::kCable>,
    find_lost_link,
    find_lossy_link,
    find_lost_server,
    find_fault_of<Scope::kStorage>,
    find_failed_peer,
    find_fault_of<Scope::kMemory>};

}  // namespace

bool died_first(const std::string& peer, const std::string& sender, const FailedJob& job) {
  return job.failed_first.count(peer) > 0 && job.failed_first.count(sender) == 0;
}

std::set<std::string> nodes_in(const FindingList& findings) {
  std::set<std::string> nodes;
  for (const auto* finding : findings) nodes.insert(finding->nodes.begin(), finding->nodes.end());
  return nodes;
}

std::set<std::string> reporters_of(const JobFinding& finding) {
  const auto hosts = expand_hostlist(finding.facts.hosts);
  return finding.is_from_output() && !hosts.empty() ? hosts : finding.nodes;
}

std::optional<OutsideCause> find_outside_cause(const FailedJob& job) {
  std::optional<OutsideCause> looser;
  for (const auto find : kFindersByDepth) {
    auto cause = find(job);
    if (!cause) continue;
    cause->tie = measure_tie(*cause, job);
    if (cause->tie >= Tie::kUsed) {
      // A node that was cut off from the start has every reason to complain of its servers.
      const auto cut_off = looser && looser->form != CauseForm::kLossyLink && was_used(*looser, job)
                               ? nodes_in(looser->evidence)
                               : std::set<std::string>();
      return includes(cut_off, nodes_in(cause->evidence)) ? looser : cause;
    }
    if (!looser) looser = std::move(cause);
  }
  return looser;
}

std::optional<OutsideCause> find_needed_dead_port(const FailedJob& job) {
  auto lost = find_lost_links(job);
  erase_if(lost, [](const JobFinding* one) {
    const bool died_in_use = is_new(one) && one->use == Use::kYes;
    return one->meaning().scope != Scope::kPort || !(one->facts.is_only_port || died_in_use);
  });
  if (lost.empty()) return std::nullopt;
  OutsideCause cause = cause_from(*lost.front(), lost);
  cause.tie = measure_tie(cause, job);
  return cause;
}

std::optional<OutsideCause> find_unreachable_node(const FailedJob& job) {
  auto cause = find_common_peer(job, Scope::kPeer);
  if (!cause || !names_unreachable_node(*cause, job)) return std::nullopt;
  const auto outlived_it = [&](auto& sender) { return died_first(*cause->shared, sender, job); };
  if (all_of(cause->reporters, outlived_it)) return std::nullopt;
  cause->form = CauseForm::kPeerOrRoute;
  return cause;
}

FindingList find_symptoms(const FailedJob& job) {
  FindingList symptoms = present(job, Role::kSymptom, {Scope::kPeer});
  for (const auto* finding : present(job, Role::kSymptom, {Scope::kFileSystem}))
    symptoms.push_back(finding);
  return symptoms;
}

}  // namespace stepmortem
