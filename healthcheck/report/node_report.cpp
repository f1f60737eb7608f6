#include "healthcheck/report/node_report.h"

#include <sys/socket.h>

#include "common/base/checksum.h"
#include "common/config/folders.h"
#include "common/events/event.h"
#include "common/events/health_events.h"
#include "common/events/recorder_socket.h"
#include "healthcheck/report/traits.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMostFindingsReported = 8;
constexpr std::size_t kMostCablesReported = 64;

// A technician needs the counter, the end of the cable and the switch port. The amounts are left
// out, so that nodes with the same trouble share a line.
std::string brief_of(const Finding& finding) {
  if (finding.object.empty() || finding.fault == FaultType::kNone) return finding.kind;
  auto brief = format("{} {}", finding.object, name_of(finding.fault));
  const Json& fields = finding.fields;
  if (finding.kind != kind::kPortErrors || !fields.contains("rose")) return brief;
  const auto counters =
      transformed(read_json<Counters>(fields["rose"]), [](auto& one) { return one.first; });
  const SwitchPort peer{text_at(fields, "switch_guid"), text_at(fields, "switch"),
                        int_at(fields, "switch_port").value_or(0)};
  return format("{}: {} at the {} end{}", brief, join(counters, ", "), text_at(fields, "end"),
                peer.guid.empty() ? "" : format(" of the cable to {}", describe(peer)));
}

event::HealthReport describe_health(const CheckResult& result, const SavedState& saved) {
  event::HealthReport report{std::string(name_of(result.status))};
  for (Finding finding : result.findings) {
    if (finding.severity == Severity::kInfo || report.findings.size() == kMostFindingsReported)
      break;
    if (finding.kind == kind::kBadCable) continue;
    finding.fields = {{"brief", brief_of(finding)}};
    report.findings.push_back(std::move(finding));
  }
  for (const auto& [port, learned] : saved.ports) {
    if (learned.peer) report.switches[port] = switch_name(*learned.peer);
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

Result<void> leave_report(const Config& config, const Snapshot& fabric, const CheckResult& result,
                          const SavedState& saved) {
  auto report = describe_health(result, saved);
  report.bad_cables = bad_cables_in(fabric);
  report.bad_cables.resize(std::min(report.bad_cables.size(), kMostCablesReported));
  report.traits = describe_traits(config, fabric);
  return replace_file(health_report_path(config), line_from_this_node(config, report), 0640);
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
