#include "common/logs/report.h"

#include <csignal>

#include "common/base/hostlist.h"
#include "common/findings/causal_rank.h"
#include "common/findings/facts.h"
#include "common/logs/alarm.h"
#include "common/logs/completion_status.h"
#include "common/logs/decode.h"
#include "common/logs/wording.h"

namespace stepmortem {
namespace {

// These count how often the errors of one kind name each peer, and from which hosts.
struct PeerShare {
  std::uint64_t count = 0;
  std::set<std::string_view> hosts;
};
struct KindShares {
  std::uint64_t count = 0;
  std::map<std::string_view, PeerShare> peers;
};
using Shares = std::map<std::string_view, KindShares>;

Shares count_shares(const std::vector<EventGroup>& groups) {
  Shares shares;
  for (const auto& group : groups) {
    if (group.first.rule->severity == Severity::kInfo) continue;
    KindShares& kind = shares[group.first.rule->kind];
    kind.count += group.count;
    const auto peer = field(group.first.fields, "peer");
    if (peer.empty()) continue;
    kind.peers[peer].count += group.count;
    kind.peers[peer].hosts.insert(group.hosts.begin(), group.hosts.end());
  }
  return shares;
}

// When many nodes log errors about one peer, the fault is likely that peer's. Only the peer's first
// finding says so.
void state_common_peer(Finding& finding, const Fields& fields, Shares& shares) {
  KindShares& kind = shares[finding.kind];
  const auto share = kind.peers.extract(field(fields, "peer"));
  if (!share || share.mapped().hosts.size() < 2 || share.mapped().count * 2 <= kind.count) return;
  const auto& [count, hosts] = share.mapped();
  const auto name = fields.count("peer_name") ? field(fields, "peer_name") : share.key();
  finding.detail += format(" {} {} errors of this kind, from {} nodes, name {}.",
                           count == kind.count ? "All" : format("{} of the", count), kind.count,
                           hosts.size(), name);
  finding.fields["common_peer"] = true;
}

Json fields_of(const EventGroup& group, const Fields& fields) {
  Json json = Json::object();
  for (const auto& [name, value] : fields) {
    const auto number = is_number_field(name) ? parse_integer<std::int64_t>(value) : std::nullopt;
    json[name] = number ? Json(*number) : Json(value);
  }
  json["rule"] = group.first.rule->name;
  put(json, "evidence", group.first.evidence);
  put(json, "first", group.first_time);
  put(json, "last", group.last_time);
  put(json, "hosts", compress_hostlist(group.hosts));
  for (const auto& [name, count] : {std::pair("host_count", std::uint64_t{group.hosts.size()}),
                                    {"skipped", group.skipped},
                                    {"flushed", group.flushed},
                                    {"recovered", group.recovered}}) {
    if (count != 0) json[name] = count;
  }
  for (const auto& frame : group.first.call_trace) json["call_trace"].push_back(frame);
  for (const auto& file : group.files) json["files"].push_back(file);
  put(json, "from_tasks", compress_numbers(group.slurm_tasks));
  put(json, "from_ranks", compress_numbers(group.ranks));
  if (group.first.is_conclusive) json["conclusive"] = true;
  if (group.first.rule->has_recovery && group.recovered < group.count) json["ongoing"] = true;
  if (group.names_are_cut) json["hosts_cut"] = true;
  return json;
}

Blame blame_of(const Rule& rule, const Fields& fields, const CompletionStatus* status) {
  // A rank that was killed from outside has done nothing wrong that its launcher could see.
  const int signal = parse_integer<int>(field(fields, "signal")).value_or(0);
  if (rule.kind == kind::kRankDied && (signal == SIGKILL || signal == SIGTERM))
    return Blame::kUnknown;
  if (rule.blame) return *rule.blame;
  if (!status) return Blame::kUnknown;
  // A timeout that names no peer can only be blamed on the fabric.
  const bool is_silence = status->name == kRetriesExceeded;
  return is_silence && !fields.count("peer") ? Blame::kFabric : status->blame;
}

// A program raises the same exception whether its own input is wrong or a server is gone. And a
// message that carries its cause has no blame of its own. If the cause blames the site, that is
// left to the cause's own finding, which the verdict first checks against what the nodes saw.
void weigh_words(const LogEvent& event, Finding& finding) {
  const auto because = field(event.fields, "because");
  const auto said = format("{}\n{}", event.evidence, because);
  const bool is_quote = finding.kind == kind::kErrorLine;
  const bool is_error = is_quote || finding.meaning().role == Role::kError;
  // All emitters but the shell are parts of the site, such as UCX, Lustre and Slurm.
  if (is_quote && event.fields.count("script") == 0) finding.fields["out_of_reach"] = true;
  if (finding.kind == kind::kCannotStart || (is_error && says_something_is_missing(event.evidence)))
    finding.fields["missing"] = true;
  // Scripts try an import with `python -c`, and cut a program's output short with head.
  const auto exception = field(event.fields, "exception");
  const bool is_import = exception == "ImportError" || exception == "ModuleNotFoundError";
  if ((is_import && field(event.fields, "file") == "<string>") || exception == "BrokenPipeError")
    finding.fields["expected"] = true;
  if (event.cause && finding.blame != Blame::kNode) {
    const Blame carried = event.cause->blame.value_or(Blame::kUnknown);
    finding.fields["because_blame"] = name_of(carried);
    finding.blame = carried == Blame::kApplication ? carried : Blame::kUnknown;
  }
  const bool is_in_own_words = event.fields.count("exception") > 0 || !because.empty();
  if (finding.blame == Blame::kApplication && is_in_own_words &&
      event.fields.count("mistake") == 0 && says_something_is_out_of_reach(said)) {
    finding.blame = Blame::kUnknown;
    finding.fields.erase("because_blame");
    finding.next = kCheckWhatIsOutOfReach;
  }
}

std::string summary_of(const EventGroup& group, const Fields& fields) {
  const Rule& rule = *group.first.rule;
  if (group.is_remainder) {
    return format("{} of rule {}, too varied to list.", count_of(group.count, "more event"),
                  rule.name);
  }
  std::string summary = fill_in(rule.summary, fields);
  if (!ends_with(summary, ".")) summary += '.';
  if (group.recovered != 0) {
    summary += group.count == 1
                   ? " It recovered."
                   : format(" It recovered {} of {} times.", group.recovered, group.count);
  }
  return summary;
}

Finding to_finding(const EventGroup& group, Shares& shares) {
  const Rule& rule = *group.first.rule;
  Fields fields = group.first.fields;
  describe_fields(fields);
  const auto* status = completion_status(field(fields, "wc_status"));
  Finding finding(rule.kind, summary_of(group, fields), "");
  finding.severity = rule.severity;
  finding.blame = blame_of(rule, fields, status);
  finding.count = group.count;
  finding.fields = fields_of(group, fields);
  if (status && status->name == kFlushStatus) {
    finding.severity = std::min(finding.severity, Severity::kWarn);
  }
  state_common_peer(finding, fields, shares);
  add_advice(fields);
  finding.next = fill_in(rule.next, fields);
  weigh_words(group.first, finding);
  return finding;
}

}  // namespace

std::vector<Finding> to_findings_in_order(const std::vector<EventGroup>& groups) {
  Shares shares = count_shares(groups);
  return transformed(groups, [&](auto& group) { return to_finding(group, shares); });
}

std::vector<Finding> to_findings(const std::vector<EventGroup>& groups) {
  auto findings = to_findings_in_order(groups);
  std::stable_sort(findings.begin(), findings.end(), explains_more);
  return findings;
}

}  // namespace stepmortem
