#include "cli/summary/verdict_wording.h"

#include "cli/summary/stack_summary.h"
#include "common/base/exit_status.h"
#include "common/logs/alarm.h"

namespace stepmortem {
namespace {

struct Words {
  std::string summary;
  std::string next;  // If it is empty, the next step comes from elsewhere.
};

Words word_lossy_link(const OutsideCause& cause) {
  const std::size_t others = cause.evidence.size() - 1;
  const auto summary = format("the job ran out of retries, and {}", cause.finding->summary());
  if (cause.blame == Blame::kNode) {
    return {summary,
            format("Clean, reseat or replace the cable of {}.", compress_hostlist(cause.culprits))};
  }
  if (cause.blame == Blame::kFabric) {
    if (others == 0) return {summary, cause.finding->next};
    const auto more = format("{}; {} went bad too", summary, count_of(others, "other cable"));
    if (!cause.shared) return {more, "Run stepmortem fleet, which lists them all."};
    return {format("{}, and all of them end at {}", more, *cause.shared),
            format("Look at {} first: its power, its temperature and its log.", *cause.shared)};
  }
  return {summary + "; but that is not the only link that was in trouble",
          "Run stepmortem fleet, and see on which of these links the errors go on."};
}

Words word_cause(const OutsideCause& cause, const JobEvidence& job) {
  const auto reporters = compress_hostlist(cause.reporters);
  const auto lost = format("{} nodes ({}) lost their", cause.reporters.size(), reporters);
  const auto shared = cause.shared.value_or("");
  switch (cause.form) {
    case CauseForm::kOneFinding: return {cause.finding->summary(), cause.finding->next};
    case CauseForm::kLinks:
      return {format("{} link{}{}", lost, cause.shared ? " to " : "", shared),
              "Look at what they share: a switch, its power, or the subnet manager."};
    case CauseForm::kIpoibGroups:
      return {lost + " IPoIB broadcast group",
              "Run sminfo, and read the subnet manager's log for that time."};
    case CauseForm::kRoceAddresses:
      return {lost + " RoCE address", "Look at what gives them their addresses, such as DHCP."};
    case CauseForm::kLustreServer: {
      const auto* named =
          first_of(cause.evidence, [](auto* one) { return !one->facts.lustre_target.empty(); });
      return {format("{} of the job's {} lost the Lustre server {}{}", cause.reporters.size(),
                     count_of(job.nodes.size(), "node"), shared,
                     named ? format(" ({})", (*named)->facts.lustre_target) : ""),
              format("Read the log of {}, and try lctl ping on it.", shared)};
    }
    case CauseForm::kLossyLink: return word_lossy_link(cause);
    case CauseForm::kPeerOrRoute:
      return {
          format("{} ran out of retries: the fault is {} or the route to it", reporters, shared),
          format("Run stepmortem fleet, which lists bad cables. If it has none, look at {}: "
                 "whether its ranks were alive, its adapter and its log.",
                 shared)};
    case CauseForm::kPeer: break;
  }
  return {format("the RDMA errors of {} ({}) name {}", count_of(cause.reporters.size(), "node"),
                 reporters, shared),
          format("Start at {}: its adapter, its load and its log. The nodes that complain are its "
                 "victims.",
                 shared)};
}

// Returns the text that follows an error, with its comma.
std::string word_place(const RankPlace& place) {
  const auto where = describe_ranks_on(place.ranks, place.nodes);
  switch (place.form) {
    case PlaceForm::kKnown: return ", " + where;
    case PlaceForm::kBatchScript: return ", in the batch script " + where;
    case PlaceForm::kOneOf: return ", in one of " + where;
    case PlaceForm::kSomeOf: return ", in some of " + where;
    case PlaceForm::kUnnamedNode: return ", on a node that the output does not name";
    case PlaceForm::kUnknown: break;
  }
  return "";
}

// The crash has named the program and the function already.
std::string quote_after_crash(const JobFinding& error) {
  const FindingFacts& facts = error.facts;
  if (error.kind != kind::kAssert || facts.assertion.empty() || facts.file.empty() || !facts.line)
    return error.quote;
  return format("assertion \"{}\" failed at {}:{}", facts.assertion, base_name(facts.file),
                *facts.line);
}

Words word_lead(const Decision& decision, const JobEvidence& job) {
  const bool went_on = decision.remark == Remark::kScriptWentOn;
  const JobFinding* finding = decision.finding;
  switch (decision.lead) {
    case Lead::kNodesClean: return {"the nodes that reported saw no trouble"};
    case Lead::kRunning:
      return {went_on ? "the job is running" : "the job is running, with no failure so far"};
    case Lead::kCompleted:
    case Lead::kLastRunCompleted:
      return {went_on ? "the job completed"
                      : format("every recorded task{} exited with status 0",
                               decision.lead == Lead::kCompleted ? "" : " of the last run")};
    case Lead::kFinding: return {finding->summary()};
    case Lead::kCause: return word_cause(*decision.cause, job);
    case Lead::kError: return {finding->quote + word_place(decision.place)};
    case Lead::kCrashWithError:
      return {format("{}: {}", decision.crash->summary(), quote_after_crash(*finding))};
    case Lead::kRecordNotWhole: break;
  }
  return {"no failure was recorded, but the record of a step is not whole",
          "Read slurmd's log on the node for lines from stepmortem and slurmstepd."};
}

Words word_remark(const Decision& decision, const JobEvidence& job) {
  const auto beside_fault = [&](const char* doubt) -> Words {
    const Words fault = word_cause(*decision.cause, job);
    return {format("{} ({})", doubt, fault.summary),
            "Read the job's own output for signs of the fault. " + fault.next};
  };
  switch (decision.remark) {
    case Remark::kScriptWentOn:
      return {"its script went on after " + decision.evidence.front()->summary()};
    case Remark::kScriptEndedFirst:
      return {"the script ended without waiting for it",
              "Put \"wait\" after the commands that the script starts with &."};
    case Remark::kOtherNodesHadIt:
      return {"the step's other nodes did not fail so",
              "Check that path on that node. It may lack a mount, or the file may be on another "
              "node's local disk."};
    case Remark::kOutOfReach: return {"", kCheckWhatIsOutOfReach};
    case Remark::kMayHang: return {"the job is still running, and may hang"};
    case Remark::kOnlyVictims: return {"no rank is known to have failed by itself"};
    case Remark::kFaultMayBeOlder:
      return beside_fault("there was a fault that may be older than the job");
    case Remark::kFaultMayNotBeUsed:
      return beside_fault("nothing shows whether the job used what failed");
    case Remark::kMigHidesGpu: return beside_fault("MIG hides which GPU the job had");
    case Remark::kFaultMayNotExplain:
      return beside_fault("nothing shows whether a fault of that time led to it");
    case Remark::kComplaintsDisagree:
      return {"the job could not reach something, and the reports do not agree on what"};
    case Remark::kPortsInTrouble:
      return {
          format("packets may have been lost meanwhile ({})", decision.evidence.at(1)->summary()),
          "Read the job's own output, and run stepmortem fleet, which lists bad cables."};
    case Remark::kOutputShared:
      return {format("its output has errors ({}), but is shared with job {}",
                     fmt::join(decision.shared_output->kinds_left_out, ", "),
                     decision.shared_output->shared_with),
              "Give each job an output file of its own, with %j in its name."};
    case Remark::kNodesSilent:
      return {format("it may have followed something on {}, from which nothing arrived",
                     compress_hostlist(job.silent_nodes)),
              "Get the events of those nodes, or find out whether they are alive."};
    case Remark::kNodesUnwatched:
      return {
          format("no recorder watched {} to the end, so a fault or a cancel cannot be ruled out",
                 compress_hostlist(decision.unwatched_nodes)),
          "Read the job's own output, and run \"stepmortem doctor\" on those nodes."};
    case Remark::kNone: break;
  }
  return {};
}

const char* introduce(QuoteAs as, const JobFinding& message) {
  switch (as) {
    case QuoteAs::kLastError:
      return message.is_last_line ? "its last line was" : "its last error was";
    case QuoteAs::kCarriedError:
    case QuoteAs::kFirstError: return "that followed";
    case QuoteAs::kJobsLastError: return "the job's last error was";
    case QuoteAs::kOutput: return "the job's output says";
    case QuoteAs::kOutputBeforeEnd: return "before that, its output says";
    case QuoteAs::kHeardFirstByLauncher: break;
  }
  return "but the first failure that its launcher heard of was";
}

// There is no need to send the reader to the output for the line that has just been quoted.
std::string next_after_quote(QuoteAs as, const JobFinding& message, const Verdict& verdict) {
  const bool is_known =
      as != QuoteAs::kCarriedError && message.facts.alarm == 0 && !message.is_last_line;
  if (is_known && (as == QuoteAs::kFirstError || as == QuoteAs::kLastError)) return message.next;
  const bool points_to_output = verdict.next == kReadTheOutput || verdict.kind == kind::kMpiAbort;
  return points_to_output && !message.is_last_line && verdict.blame == Blame::kApplication
             ? "Pass this to the job's owner."
             : "";
}

// `next` is the verdict's next step so far.
Words word_caveat(Caveat caveat, const Decision& decision, const std::string& next) {
  switch (caveat) {
    case Caveat::kEventsLost:
      return {format("but events of {} are lost, and the cause may be among them",
                     compress_hostlist(decision.nodes_with_lost_events)),
              "Read the job's own output, and slurmd's log on those nodes. " + next};
    case Caveat::kRequeued:
      return {"the job had been requeued, and may have met the files of its earlier run"};
    case Caveat::kMoreToCome: return {"but more is to come", "Ask again in a few seconds."};
    case Caveat::kMoreToComeOfCrash: return {"but more is to come"};
    case Caveat::kStepsRemoved: break;
  }
  return {"but some of its steps were removed, and the cause may be among them",
          "Read the job's own output. The nodes may still have those steps: try --collect."};
}

std::string gist_of(const JobFinding& finding) {
  if (!finding.quote.empty()) return finding.quote;
  if (finding.kind == kind::kJobEnded) return finding.summary();
  if (finding.kind == kind::kOom) return "out of memory";
  if (finding.facts.signal) return signal_name(*finding.facts.signal);
  const auto code = finding.facts.exit_code;
  return code ? format("exit status {}", *code) : finding.kind;
}

void add_stack_summary(const Decision& decision, const JobStacks& stacks, Verdict& verdict) {
  verdict.stack_summary = summarize_stacks(stacks);
  if (!decision.progress_at) return;
  verdict.stack_summary.push_back(describe_progress(stacks, *decision.progress_at));
  const auto next = next_step_for(stacks, *decision.progress_at);
  if (decision.finding->blame == Blame::kNone && !next.empty()) verdict.next = next;
}

}  // namespace

Verdict word_verdict(const Decision& decision, const JobEvidence& job) {
  Verdict verdict{decision.blame, decision.rule, decision.finding ? decision.finding->kind : "",
                  decision.nodes, decision.is_from_output};
  const auto add = [&](const Words& words) {
    verdict.summary +=
        (verdict.summary.empty() || words.summary.empty() ? "" : "; ") + words.summary;
    if (!words.next.empty()) verdict.next = words.next;
  };
  if (decision.next_step_from) verdict.next = decision.next_step_from->next;
  add(word_lead(decision, job));
  if (decision.is_completed) verdict.summary.insert(0, "the job completed, but ");
  if (!decision.command.empty()) add({"the command that failed was " + decision.command});
  if (decision.finding) {
    verdict.gist = gist_of(*decision.finding);
  } else if (decision.lead != Lead::kNodesClean && decision.lead != Lead::kRecordNotWhole) {
    verdict.gist = verdict.summary;
  }
  add(word_remark(decision, job));
  for (const auto& [as, message] : decision.quotes) {
    const auto& quote = as == QuoteAs::kCarriedError ? message->facts.because : message->quote;
    add({format("{} \"{}\"", introduce(as, *message), quote),
         next_after_quote(as, *message, verdict)});
    if (!message->is_last_line) verdict.gist += ": " + quote;
  }
  if (decision.shows_stacks) add_stack_summary(decision, job.stacks, verdict);
  for (const Caveat caveat : decision.caveats) add(word_caveat(caveat, decision, verdict.next));

  const auto cite = [&](const JobFinding* finding) {
    Citation citation{std::nullopt, finding->summary(), has(decision.restated, finding)};
    if (finding != decision.reported_rank.get()) citation.index = finding - job.findings.data();
    return citation;
  };
  verdict.evidence = transformed(decision.evidence, cite);
  verdict.consequences = transformed(decision.consequences, cite);
  return verdict;
}

std::string whole_summary(const Verdict& verdict) {
  std::string text = verdict.summary;
  for (const auto& sentence : verdict.stack_summary) text += ". " + sentence;
  return text;
}

}  // namespace stepmortem
