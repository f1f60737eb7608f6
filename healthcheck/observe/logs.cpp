#include "healthcheck/observe/logs.h"

#include "common/base/text.h"
#include "common/fabric/probe_pool.h"
#include "common/logs/node/lustre_state.h"

namespace stepmortem {

SeenLogs observe_logs(const Config& config, const LogMemory& memory) {
  const auto read_logs = [&] {
    const auto deadline = Deadline::after(kLogProbeTimeout - std::chrono::seconds(1));
    return to_line(to_json(read_node_logs(config, memory.cursor, deadline)));
  };
  const auto read_lustre = [&] {
    return to_line({{"findings", to_json(read_lustre_state(config))}});
  };
  std::vector<Probe> probes = {{"logs", read_logs}};
  if (has_lustre(config)) probes.push_back({"lustre", read_lustre});
  const auto answers = run_probes(probes, make_lock_directory(config), kLogProbeTimeout);

  SeenLogs seen;
  seen.open_faults = memory.open_faults;
  seen.were_read = answers[0].reading == Reading::kDone;
  seen.reading = log_reading_from_json(parse_object(answers[0].text));
  if (!seen.were_read) {
    seen.reading.cursor = memory.cursor;
    seen.reading.notices.push_back(format("reading the logs {}", name_of(answers[0].reading)));
  }
  if (answers.size() == 1) return seen;
  seen.lustre = findings_from_json(array_at(parse_object(answers[1].text), "findings"));
  if (answers[1].reading != Reading::kDone) {
    seen.reading.notices.push_back(
        format("reading Lustre's state {}", name_of(answers[1].reading)));
    if (auto lbug = read_lustre_catastrophe(config)) seen.lustre.push_back(std::move(*lbug));
  }
  return seen;
}

}  // namespace stepmortem
