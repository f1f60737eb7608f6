#include "healthcheck/report/run_log.h"

#include <syslog.h>

#include "common/base/child.h"
#include "common/base/console.h"
#include "common/events/event.h"
#include "common/events/health_events.h"

namespace stepmortem {
namespace {

struct SyslogLine {
  int priority;
  std::string text;
};

// syslog() blocks for as long as the log daemon does not read.
void send_to_syslog(const std::string& node, const std::vector<SyslogLine>& lines) {
  const auto send = [&] {
    openlog("stepmortem-health", 0, LOG_DAEMON);
    for (const auto& line : lines)
      syslog(line.priority, "%s: %s", node.c_str(), printable(line.text).c_str());
    return Result<void>();
  };
  static_cast<void>(run_in_child<void>(send, Deadline::after(std::chrono::milliseconds(500))));
}

SyslogLine describe_outcome(const Outcome& outcome, bool report_only) {
  const auto verb = [&](const char* done, const char* planned) {
    return report_only ? format("would {} (Action=report)", planned) : done;
  };
  const std::string& reason = outcome.reason;
  const std::string& why = outcome.explanation;
  switch (outcome.action) {
    case Action::kDrain: return {LOG_ERR, format("{}: {}", verb("drained", "drain"), reason)};
    case Action::kNewReason:
      return {LOG_ERR, format("{}: {}", verb("changed the reason", "change the reason"), reason)};
    case Action::kUndrain:
      return {LOG_NOTICE,
              format("{}, as {}; the reason was: {}", verb("undrained", "undrain"), why, reason)};
    case Action::kGiveBack:
      return {LOG_CRIT, format("{}, as {}; the node takes jobs despite: {}",
                               verb("gave the drain back", "give the drain back"), why, reason)};
    case Action::kWithhold:
      return {LOG_CRIT,
              format("drain withheld ({}); the node takes jobs despite: {}", why, reason)};
    case Action::kWait: return {LOG_INFO, format("no change, as {}: {}", why, reason)};
    case Action::kLeave: return {LOG_NOTICE, format("left the node alone, as {}: {}", why, reason)};
    case Action::kNone: break;
  }
  return {LOG_INFO, ""};
}

}  // namespace

void RunLog::record_findings(const CheckResult& result, SavedState& saved) {
  // The comparison leaves out the details, because their numbers change from run to run.
  std::string state = join(result.unread, ";");
  std::vector<SyslogLine> lines;
  for (const auto& finding : result.findings) {
    state += format(";{} {} {} {}", finding.kind, finding.object, name_of(finding.severity),
                    name_of(finding.blame));
    lines.push_back(
        {finding.severity == Severity::kFail ? LOG_ERR : LOG_WARNING,
         format("{} ({}): {}", finding.kind, name_of(finding.blame), finding.summary())});
  }
  if (std::exchange(saved.logged_findings, state) == state) return;
  for (const auto& problem : result.unread) lines.push_back({LOG_WARNING, problem});
  lines.push_back({LOG_NOTICE, format("status {}", name_of(result.status))});
  send_to_syslog(config_.node, lines);
  write(event::HealthChange{std::string(name_of(result.status)), result.findings, result.unread});
}

std::string RunLog::record_outcome(const Outcome& outcome, const std::vector<std::string>& jobs,
                                   SavedState& saved) {
  if (outcome.failure) {
    record_failure({"the node's state in Slurm is unknown: " + outcome.failure->message});
    return "";
  }
  if (outcome.ended_by_person) {
    record_action(LOG_NOTICE, "ended_by_person",
                  "our drain was ended or taken over by somebody else; its history is cleared");
  }
  SyslogLine line = describe_outcome(outcome, config_.report_only);
  const bool is_withheld = outcome.action == Action::kWithhold;
  const auto state =
      format("{} {}", name_of(outcome.action), is_withheld ? "" : outcome.explanation);
  const bool changed_slurm = !config_.report_only && (outcome.action == Action::kDrain ||
                                                      outcome.action == Action::kNewReason);
  const bool is_new = std::exchange(saved.logged_outcome, state) != state || changed_slurm;
  if (line.text.empty()) return "";
  // A broken node that still takes jobs is logged in every run.
  if (is_new || is_withheld) send_to_syslog(config_.node, {line});
  if (is_new) {
    write(event::HealthAction{std::string(name_of(outcome.action)), line.text, config_.report_only,
                              outcome.reason, jobs});
  }
  return std::move(line.text);
}

void RunLog::record_notices(const std::vector<std::string>& notices, SavedState& saved) {
  const auto text = join(notices, "; ");
  if (std::exchange(saved.logged_notices, text) == text || text.empty()) return;
  record_action(LOG_WARNING, "note", text);
}

void RunLog::record_panics(const std::vector<Finding>& panics) {
  for (const auto& panic : panics) {
    send_to_syslog(config_.node, {{LOG_ERR, "in an earlier boot: " + panic.summary()}});
  }
}

void RunLog::record_action(int priority, const std::string& action, const std::string& text) {
  send_to_syslog(config_.node, {{priority, text}});
  write(event::HealthAction{action, text});
}

void RunLog::record_failure(const Error& error) {
  has_failures_ = true;
  complain(error.message);
  send_to_syslog(config_.node, {{LOG_ERR, error.message}});
}

void RunLog::record_warning(const std::string& text) {
  if (!warnings_.insert(text).second) return;
  complain(text);
  send_to_syslog(config_.node, {{LOG_WARNING, text}});
}

template <typename Body>
void RunLog::write(const Body& body) {
  Result<void> done;
  if (!writer_) {
    writer_ = std::make_unique<EventWriter>(
        EventOrigin{config_.node, boot_id(), "health-" + unique_suffix()});
    done = create_event_file(config_, *writer_);
  }
  if (writer_->has_file()) done = write_event(*writer_, body);
  if (!done) record_failure(done.error());
}

}  // namespace stepmortem
