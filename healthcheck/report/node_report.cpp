#include "healthcheck/report/node_report.h"

#include <sys/socket.h>

#include "common/base/checksum.h"
#include "common/config/folders.h"
#include "common/events/event.h"
#include "common/events/health_events.h"
#include "common/events/recorder_socket.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMostFindingsReported = 8;

event::HealthReport describe_health(const CheckResult& result, const SavedState& saved) {
  event::HealthReport report{std::string(name_of(result.status))};
  for (Finding finding : result.findings) {
    if (finding.severity == Severity::kInfo || report.findings.size() == kMostFindingsReported)
      break;
    const bool names_a_part = !finding.object.empty() && finding.fault != FaultType::kNone;
    finding.fields = {{"brief", names_a_part
                                    ? format("{} {}", finding.object, name_of(finding.fault))
                                    : finding.kind}};
    report.findings.push_back(std::move(finding));
  }
  for (const auto& [port, learned] : saved.ports) {
    if (learned.peer)
      report.switches[port] = learned.peer->name.empty() ? learned.peer->guid : learned.peer->name;
  }
  report.drain_withheld = saved.drain.withheld;
  return report;
}

template <typename Body>
std::string line_from_this_node(const Config& config, const Body& body) {
  event::Envelope envelope;
  envelope.node = config.node;
  envelope.writer = "health";
  envelope.sequence = -1;
  envelope.time = wall_time();
  return to_line(make_event(envelope, body).json) + '\n';
}

}  // namespace

Result<void> leave_report(const Config& config, const CheckResult& result,
                          const SavedState& saved) {
  return replace_file(health_report_path(config),
                      line_from_this_node(config, describe_health(result, saved)), 0640);
}

// Slurm starts all nodes' runs at once, so they take turns.
bool is_turn_to_archive_report(const Config& config, const SavedState& saved) {
  return saved.runs == 1 ||
         (saved.runs + checksum(config.node)) % event::HealthReport::kRunsBetweenCopies == 0;
}

void tell_recorder(const Config& config, std::string_view message) {
  const auto address = recorder_address(config);
  const UniqueFd recorder = address ? connect_to_recorder(*address) : UniqueFd();
  if (recorder) send(recorder.get(), message.data(), message.size(), MSG_NOSIGNAL);
}

void have_report_archived(const Config& config) {
  if (config.archive_dir.empty()) return;
  tell_recorder(config, line_from_this_node(config, message::NodeReported()));
}

}  // namespace stepmortem
