#include "healthcheck/report/metrics.h"

#include "common/events/recorder_socket.h"
#include "common/events/retention.h"

namespace stepmortem {
namespace {

using Labels = std::vector<std::pair<const char*, std::string>>;

class Gauge {
 public:
  Gauge(std::string& text, std::string_view name, std::string_view help)
      : text_(text), name_(name) {
    text_ += format("# HELP stepmortem_{0} {1}\n# TYPE stepmortem_{0} gauge\n", name, help);
  }

  void set(double value, const Labels& labels = {}) {
    std::vector<std::string> pairs;
    for (const auto& [label, content] : labels)
      pairs.push_back(format("{}=\"{}\"", label, escaped(content)));
    const auto series = pairs.empty() ? "" : format("{{{}}}", join(pairs, ","));
    // The collector rejects the whole file over one repeated series.
    if (written_.insert(series).second)
      text_ += format("stepmortem_{}{} {:.16g}\n", name_, series, value);
  }

 private:
  static std::string escaped(const std::string& content) {
    std::string safe;
    for (const char letter : printable(content)) {
      if (letter == '\\' || letter == '"') safe += '\\';
      safe += letter;
    }
    return safe;
  }

  std::string& text_;
  std::string_view name_;
  std::set<std::string> written_;
};

Labels port_labels(const Port& port) {
  return {{"device", port.device}, {"port", std::to_string(port.number)}};
}

void add_fabric_metrics(const Snapshot& fabric, const CheckResult& result, const SavedState& saved,
                        std::string& text) {
  const auto ports = all_ports(fabric);
  Gauge active(text, "port_active", "Whether the port is ACTIVE.");
  for (const Port* port : ports) {
    if (port->state != PortState::kUnknown)
      active.set(port->state == PortState::kActive, port_labels(*port));
  }
  Gauge rate(text, "port_rate_bytes_per_second", "The link's rate.");
  for (const Port* port : ports) {
    if (port->rate_gbps) rate.set(*port->rate_gbps * 1e9 / 8, port_labels(*port));
  }
  Gauge cabling(text, "port_switch_info", "The switch port on which the port was last seen.");
  for (const Port* port : ports) {
    const auto learned = saved.ports.find(port_name(*port));
    if (learned == saved.ports.end() || !learned->second.peer) continue;
    const SwitchPort& peer = *learned->second.peer;
    Labels labels = port_labels(*port);
    labels.insert(labels.end(), {{"switch", peer.name},
                                 {"switch_guid", peer.guid},
                                 {"switch_port", std::to_string(peer.port)}});
    cabling.set(1, labels);
  }
  // The labels are the same whichever node reports the cable, so that an alert can count it once.
  Gauge cables(text, "cable_bad", "1 for each bad cable between two switches.");
  for (const auto& cable : bad_cables_in(fabric)) {
    const auto ends = ends_of(cable);
    cables.set(1, {{"switch", switch_name(ends[0])},
                   {"switch_guid", ends[0].guid},
                   {"switch_port", std::to_string(ends[0].port)},
                   {"far_switch", switch_name(ends[1])},
                   {"far_switch_guid", ends[1].guid},
                   {"far_switch_port", std::to_string(ends[1].port)}});
  }
  Gauge joined(text, "ipoib_joined", "Whether the interface is seen in its broadcast group.");
  for (const auto& interface : fabric.interfaces) {
    if (interface.up)
      joined.set(is_judged_joined(interface, result.findings), {{"interface", interface.name}});
  }
}

}  // namespace

RecordingState observe_recording(const Config& config) {
  RecordingState state{recorder_is_running(config), 0, count_removed_steps(config)};
  for (const auto& process : list_processes()) {
    // Under cgroup v2 one slurmstepd only holds the scope open. It has one thread, as has a task
    // that has not yet called exec.
    if (starts_with(process.name, "slurmstepd") && process.threads > 1) ++state.slurmstepds;
  }
  return state;
}

std::string format_metrics(const Observation& seen, const CheckResult& result,
                           const SavedState& saved, const RecordingState& recording) {
  std::string text;
  const auto number = [](auto value) { return static_cast<double>(value); };
  Gauge(text, "health_status", "0 ok, 1 warn, 2 fail, 3 unknown.").set(number(result.status));
  Gauge(text, "health_last_run_timestamp_seconds", "When the health check last ran.")
      .set(number(seen.fabric.time / std::chrono::seconds(1)));
  Gauge(text, "drained", "Whether stepmortem holds this node drained.")
      .set(!saved.history.held_reason.empty());
  Gauge(text, "drain_withheld", "Whether MaxDrain keeps this faulty node in service.")
      .set(saved.drain.withheld);
  Gauge(text, "recorder_up", "Whether the recorder is running.").set(recording.recorder_runs);
  Gauge(text, "steps_running", "Steps with a slurmstepd on this machine.")
      .set(number(recording.slurmstepds));
  Gauge(text, "steps_recorded", "Running steps that the plugin is recording.")
      .set(number(seen.steps.running_jobs.size()));
  Gauge(text, "steps_removed", "Steps whose records retention has removed since boot.")
      .set(number(recording.steps_removed));
  Gauge found(text, "finding", "1 for each finding of the last run.");
  for (const auto& finding : result.findings) {
    found.set(1, {{"kind", finding.kind},
                  {"object", finding.object},
                  {"severity", std::string(name_of(finding.severity))},
                  {"blame", std::string(name_of(finding.blame))}});
  }
  add_fabric_metrics(seen.fabric, result, saved, text);
  return text;
}

}  // namespace stepmortem
