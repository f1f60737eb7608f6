#include "healthcheck/observe/logs.h"

#include "common/base/child.h"
#include "common/fabric/probe_pool.h"
#include "common/logs/node/lustre_state.h"

namespace stepmortem {

Result<void> check_site_kinds(const Config& config) {
  if (!config.takes_site_kinds || config.rules_file.empty()) return {};
  const auto find_unknown = [&] {
    const auto catalogue = Catalogue::load(config.rules_file);
    for (const auto& named : config.severities) {
      const auto has_it = [&](const Rule& rule) { return rule.kind == named.first; };
      if (catalogue && is_site_kind(named.first) && !any_of(catalogue->rules(), has_it))
        return named.first;
    }
    return std::string();
  };
  const auto unknown =
      run_in_child<std::string>(find_unknown, Deadline::after(kLogProbeTimeout)).value_or("");
  if (unknown.empty()) return {};
  return Error{format("{}: Severity: unknown kind '{}'; no rule in {} has it", config.file, unknown,
                      config.rules_file)};
}

SeenLogs observe_logs(const Config& config, const LogState& saved) {
  const auto read_logs = [&] {
    return read_node_logs(config, saved.cursor,
                          Deadline::after(kLogProbeTimeout - std::chrono::seconds(1)));
  };
  std::vector<Probe> probes = {make_probe("logs", read_logs)};
  if (has_lustre(config))
    probes.push_back(make_probe("lustre", [&] { return read_lustre_state(config); }));
  const auto answers = run_probes(probes, make_lock_directory(config), kLogProbeTimeout);

  SeenLogs seen;
  seen.open_faults = saved.open_faults;
  seen.were_read = answers[0].reading == Reading::kDone;
  seen.reading = answers[0].as<LogReading>();
  if (!seen.were_read) {
    seen.reading.cursor = saved.cursor;
    seen.reading.notices.push_back(format("reading the logs {}", name_of(answers[0].reading)));
  }
  seen.is_same_boot = seen.reading.cursor.boot == saved.cursor.boot;
  if (answers.size() == 1) return seen;
  seen.lustre = answers[1].as<std::vector<Finding>>();
  if (answers[1].reading != Reading::kDone) {
    seen.reading.notices.push_back(
        format("reading Lustre's state {}", name_of(answers[1].reading)));
    if (auto lbug = read_lustre_catastrophe(config)) seen.lustre.push_back(std::move(*lbug));
  }
  return seen;
}

}  // namespace stepmortem
