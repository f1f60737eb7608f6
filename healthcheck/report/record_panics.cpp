#include "healthcheck/report/record_panics.h"

#include <algorithm>

#include "common/base/process.h"
#include "common/base/text.h"
#include "common/events/event_types.h"
#include "common/events/layout.h"
#include "common/events/recorder_socket.h"
#include "common/events/spool.h"
#include "common/fabric/probe_pool.h"
#include "common/logs/node/previous_panic.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMostPanicsRemembered = 64;

// The steps that never ended in the boot before this one. Where the health check did not run in
// that boot, it is taken to be the last one in which a step did.
std::vector<Event> find_cut_off_steps(const Config& config, std::string last_boot) {
  std::vector<Event> steps;
  const bool boot_is_known = !last_boot.empty();
  const std::string this_boot = boot_id();
  Duration latest{};
  for (const auto job : list_spooled_jobs(config).value_or({})) {
    for (auto& event : read_job_events(config, job).value_or({}).list) {
      if (event.origin.boot == this_boot || event.origin.node != config.node) continue;
      if (!boot_is_known && event.time > latest) {
        latest = event.time;
        last_boot = event.origin.boot;
      }
      if (flag_at(event.json, "rebooted") == true) steps.push_back(std::move(event));
    }
  }
  const auto is_older = [&](const Event& step) { return step.origin.boot != last_boot; };
  steps.erase(std::remove_if(steps.begin(), steps.end(), is_older), steps.end());
  return steps;
}

// Returns the jobs.
std::set<std::uint32_t> record_against_steps(const Config& config, const PreviousPanic& panic,
                                             const std::string& last_boot) {
  std::set<std::uint32_t> jobs;
  for (const auto& step : find_cut_off_steps(config, last_boot)) {
    if (panic.written_at < step.time - std::chrono::seconds(1)) continue;  // File times are coarse.
    EventWriter writer({config.node, boot_id(), "health-" + unique_suffix(), step.origin.step});
    const Json members = {{"source", "panic"}, {"findings", Json::array({to_json(panic.finding)})}};
    if (create_event_file(config, writer) && writer.write(event::kLog, to_line(members))) {
      jobs.insert(step.origin.step->job);
      tell_recorder(config, writer, event::kLog);
    }
  }
  return jobs;
}

Json record_new_panics(const Config& config, const Memory& memory, Deadline deadline) {
  const auto& known = memory.recorded_panics;
  const auto found = find_previous_panics(config, deadline);
  EventWriter history({config.node, boot_id(), "health-" + unique_suffix()});
  Json recorded = {{"ids", Json::array()}, {"findings", Json::array()}};
  for (const auto& panic : found.panics) {
    if (std::count(known.begin(), known.end(), panic.id) > 0) continue;
    if (!history.has_file() && !create_event_file(config, history)) break;
    Json members = {{"finding", to_json(panic.finding)}, {"path", panic.path}};
    if (&panic == &found.panics.front()) {
      for (const auto job : record_against_steps(config, panic, memory.last_boot)) {
        members["jobs"].push_back(std::to_string(job));
      }
    }
    if (!history.write(event::kNodePanic, to_line(members))) break;
    recorded["ids"].push_back(panic.id);
    recorded["findings"].push_back(members["finding"]);
  }
  return recorded;
}

}  // namespace

std::vector<Finding> record_previous_panics(const Config& config, Memory& memory,
                                            Deadline deadline) {
  if (memory.searched_for_panics || deadline.remaining() < std::chrono::seconds(1)) return {};
  const auto record = [&] { return to_line(record_new_panics(config, memory, deadline)); };
  // /var/crash may be a mount that hangs.
  const auto answers =
      run_probes({{"panics", record}}, make_lock_directory(config), deadline.remaining());
  if (answers[0].reading != Reading::kDone) return {};
  memory.searched_for_panics = true;
  memory.last_boot = boot_id();
  const Json recorded = parse_object(answers[0].text);
  auto& known = memory.recorded_panics;
  for (const auto& id : texts_at(recorded, "ids")) known.insert(known.begin(), id);
  known.resize(std::min(known.size(), kMostPanicsRemembered));
  return findings_from_json(array_at(recorded, "findings"));
}

}  // namespace stepmortem
