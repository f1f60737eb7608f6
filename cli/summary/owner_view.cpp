#include "cli/summary/owner_view.h"

#include "common/base/hostlist.h"
#include "common/events/event.h"
#include "common/logs/catalogue/catalogue.h"

namespace stepmortem {
namespace {

// A line in a node's log can be about anybody's process, so an owner gets only the fields that are
// listed here. The verdict needs these, and they name nobody.
constexpr std::string_view kPlainFields[] = {"first",      "last",    "held",
                                             "mig",        "ongoing", "recovered",
                                             "conclusive", "same_as", "overruled_by"};
// Our own rules capture these fields, which describe the node's hardware and its peers.
constexpr std::string_view kFieldsOfTheNode[] = {"rule",
                                                 "device",
                                                 "interface",
                                                 "object",
                                                 "port",
                                                 "peer",
                                                 "peer_name",
                                                 "nid",
                                                 "server",
                                                 "target",
                                                 "unlisted_targets",
                                                 "file_system",
                                                 "cluster",
                                                 "clients",
                                                 "nodes",
                                                 "state",
                                                 "status",
                                                 "status_text",
                                                 "cause",
                                                 "reason",
                                                 "operation",
                                                 "seconds",
                                                 "milliseconds",
                                                 "group",
                                                 "mgid",
                                                 "pkey",
                                                 "wc_status",
                                                 "wc_text",
                                                 "vendor_err",
                                                 "vendor_text",
                                                 "syndrome",
                                                 "syndrome_text",
                                                 "xid",
                                                 "xid_text",
                                                 "sxid",
                                                 "nvswitch",
                                                 "dimm",
                                                 "found_by",
                                                 "cpu",
                                                 "cage",
                                                 "power",
                                                 "link",
                                                 "capable",
                                                 "available",
                                                 "assertion",
                                                 "function",
                                                 "file",
                                                 "line",
                                                 "place",
                                                 "tool",
                                                 "signature",
                                                 "witness",
                                                 "common_peer",
                                                 "skipped",
                                                 "flushed"};
// The recorder keeps a finding about one process only if that was the step's.
constexpr std::string_view kFieldsOfOwnProcess[] = {
    "process", "pid",     "job",         "step",  "signal",     "signal_name",
    "trap",    "address", "ip",          "fault", "fault_code", "fault_text",
    "module",  "offset",  "file_offset", "error"};

// A site's rule may capture anything, so an owner is not shown what it captured.
bool is_by_site_rule(const Config& config, const Finding& finding) {
  if (is_site_kind(finding.kind)) return true;
  if (!config.names_rules_file || !finding.fields.contains("rule")) return false;
  static const auto built_in = Catalogue::load("");
  const auto name = text_at(finding.fields, "rule");
  return !built_in ||
         !any_of(built_in->rules(), [&](const Rule& rule) { return rule.name == name; });
}

void hide_other_users(const Config& config, Finding& finding) {
  const bool is_sites = is_by_site_rule(config, finding);
  const auto may_be_shown = [&](const std::string& name) {
    return has(kPlainFields, name) ||
           (!is_sites && (has(kFieldsOfTheNode, name) ||
                          (is_about_one_process(finding.kind) && has(kFieldsOfOwnProcess, name))));
  };
  bool says_too_much = is_sites;
  Json shown = Json::object();
  for (const auto& field : finding.fields.items()) {
    const Json& value = field.value();
    if (may_be_shown(field.key())) {
      shown[field.key()] = value;
    } else {
      says_too_much |=
          contains(finding.detail, value.is_string() ? value.get<std::string>() : to_line(value));
    }
  }
  finding.fields = std::move(shown);
  if (!says_too_much) return;
  finding.detail = format("the node logged a fault of kind {}.", finding.kind);
  finding.next.clear();
}

template <typename Body>
std::string with_body(Event event, const Body& body) {
  event.json.update(to_json(body));
  return to_line(event.json);
}

std::string advice_on_own_error(std::string_view kind) {
  if (kind == kind::kOom) return "Ask for more memory with --mem, or make the program use less.";
  if (kind == kind::kGpuOom) return "Use a smaller batch or model, or GPUs with more memory.";
  if (kind == kind::kCannotStart)
    return "Check the program's path, and load the modules with which it was built.";
  if (kind == kind::kStorageFull) return "Free some space, or ask your admins for more.";
  if (kind == kind::kLaunchFailed) return "Check the job's script, options and output path.";
  return "Read the job's output around this error, fix the cause, and submit the job again.";
}

std::string advice_for_owner(const Summary& summary) {
  const Verdict& verdict = summary.verdict;
  switch (verdict.blame) {
    case Blame::kApplication: return advice_on_own_error(verdict.kind);
    case Blame::kNone:
      if (summary.stacks.progress == JobProgress::kHung)
        return "Find out what the odd rank waits for. More time would not help.";
      return summary.slurm_state == SlurmState::kTimeout
                 ? "If the job was still working, ask for more time with --time."
                 : "";
    case Blame::kUnknown:
      return format(
          "Read the job's output. If that does not explain it, ask your admins about job {}.",
          summary.job);
    default:
      if (verdict.kind == kind::kStorageFull) return advice_on_own_error(verdict.kind);
      const bool can_avoid = verdict.blame == Blame::kNode && !verdict.nodes.empty();
      return format("Submit the job again{}, and tell your admins about job {}.",
                    can_avoid ? " with --exclude=" + compress_hostlist(verdict.nodes) : "",
                    summary.job);
  }
}

}  // namespace

// An admin's reason may name a user or a job, so it is replaced. Slurm's own reasons stay, because
// the verdict needs them.
event::JobState without_other_users(event::JobState reported) {
  constexpr std::string_view kSlurmsReasons[] = {"Not responding", "Node unexpectedly rebooted",
                                                 "Prolog "};
  for (auto& node : reported.nodes_out) {
    const auto* own =
        first_of(kSlurmsReasons, [&](auto start) { return starts_with(node.reason, start); });
    node.reason = own ? *own : "out of service";
  }
  return reported;
}

std::string without_other_users(const Config& config, std::string_view line) {
  const bool may_name_others = line_has_type(line, event::Log::kType) ||
                               line_has_type(line, event::StepSoFar::kType) ||
                               line_has_type(line, event::JobState::kType);
  if (!may_name_others) return std::string(line);
  const Event event = parse_event(line).value_or({});
  if (auto log = event.as<event::Log>()) {
    if (is_job_output(log->source)) return std::string(line);
    for (auto& finding : log->findings) hide_other_users(config, finding);
    return with_body(event, *log);
  }
  if (auto so_far = event.as<event::StepSoFar>()) {
    for (auto& finding : so_far->logged) hide_other_users(config, finding);
    return with_body(event, *so_far);
  }
  const auto reported = event.as<event::JobState>();
  return reported ? with_body(event, without_other_users(*reported)) : "";
}

void keep_owners_steps(CollectedJob& collected, std::int64_t owner) {
  // A step whose first line is lost has no uid, so it may belong to any user who has had this job
  // id.
  const bool lacks_a_step =
      any_of(collected.node_steps, [](const NodeStep& node_step) { return !node_step.uid(); });
  erase_if(collected.node_steps,
           [&](const NodeStep& node_step) { return node_step.uid() != owner; });
  erase_if(collected.cuts, [&](const auto& cut) { return cut.second.uid != owner; });
  if (collected.slurm && collected.slurm->uid != owner) collected.slurm.reset();
  if (lacks_a_step || !collected.notes.empty())
    collected.notes = {"A part of the record could not be read."};
}

void adapt_to_owner(Summary& summary) {
  summary.is_for_owner = true;
  summary.verdict.next = advice_for_owner(summary);
  for (auto& finding : summary.findings) {
    finding.next.clear();
    finding.fields.erase("queue_pairs");  // They list their owners' pids.
  }
  for (auto& crash : summary.crashes) {
    crash.sender_pid.reset();
    if (!crash.of_slurmstepd) continue;
    // slurmstepd runs as root, so its registers and other threads are not for users.
    crash.registers.clear();
    crash.other_threads.clear();
  }
}

}  // namespace stepmortem
