#include "healthcheck/report/record_panics.h"

#include "common/events/event.h"
#include "common/events/health_events.h"
#include "common/events/recorder_socket.h"
#include "common/events/spool.h"
#include "common/fabric/probe_pool.h"
#include "healthcheck/observe/previous_panic.h"
#include "healthcheck/report/node_report.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMostPanicsRemembered = 64;

struct NewPanics {
  std::vector<std::string> ids;
  std::vector<Finding> findings;

  template <typename Key>
  void keys(Key& key) {
    key("ids", ids);
    key("findings", findings);
  }
};

bool was_cut_off(const Event& event) {
  if (const auto cut = event.as<event::RecordCut>()) return cut->rebooted;
  return event.as<event::StepVanished>().value_or(event::StepVanished()).rebooted;
}

// Returns the steps that never ended in the previous boot. If the health check has not saved that
// boot's id, it takes the last boot in which a step ran.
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
      if (was_cut_off(event)) steps.push_back(std::move(event));
    }
  }
  erase_if(steps, [&](const Event& step) { return step.origin.boot != last_boot; });
  return steps;
}

// Adds the panic to the record of each step that it cut off, and returns those steps' jobs.
std::set<std::uint32_t> record_against_steps(const Config& config, const PreviousPanic& panic,
                                             const std::string& last_boot) {
  std::set<std::uint32_t> jobs;
  for (const auto& step : find_cut_off_steps(config, last_boot)) {
    if (panic.written_at < step.time - std::chrono::seconds(1)) continue;  // File times are coarse.
    EventWriter writer({config.node, boot_id(), "health-" + unique_suffix(), step.origin.step});
    if (create_event_file(config, writer) &&
        write_event(writer, event::Log{event::LogSource::kPanic, {panic.finding}})) {
      jobs.insert(step.origin.step->job);
      // This makes the recorder copy the job to the archive again.
      char buffer[kMaxRecorderMessage];
      tell_recorder(config, writer.encode_message({buffer, sizeof buffer}, message::RecordGrew()));
    }
  }
  return jobs;
}

NewPanics record_new_panics(const Config& config, const SavedState& saved, Deadline deadline) {
  const auto& known = saved.recorded_panics;
  const auto found = find_previous_panics(config, deadline);
  EventWriter history({config.node, boot_id(), "health-" + unique_suffix()});
  NewPanics recorded;
  for (const auto& panic : found.panics) {
    if (has(known, panic.id)) continue;
    if (!history.has_file() && !create_event_file(config, history)) break;
    event::NodePanic entry{panic.finding, panic.path};
    if (&panic == &found.panics.front()) {
      for (const auto job : record_against_steps(config, panic, saved.last_boot))
        entry.jobs.push_back(std::to_string(job));
    }
    if (!write_event(history, entry)) break;
    recorded.ids.push_back(panic.id);
    recorded.findings.push_back(panic.finding);
  }
  return recorded;
}

}  // namespace

std::vector<Finding> record_previous_panics(const Config& config, SavedState& saved,
                                            Deadline deadline) {
  if (saved.searched_for_panics || deadline.remaining() < std::chrono::seconds(1)) return {};
  const auto record = [&] { return record_new_panics(config, saved, deadline); };
  // /var/crash may be a mount that hangs.
  const auto answers =
      run_probes({make_probe("panics", record)}, make_lock_directory(config), deadline.remaining());
  if (answers[0].reading != Reading::kDone) return {};
  saved.searched_for_panics = true;
  saved.last_boot = boot_id();
  const auto recorded = answers[0].as<NewPanics>();
  auto& known = saved.recorded_panics;
  for (const auto& id : recorded.ids) known.insert(known.begin(), id);
  known.resize(std::min(known.size(), kMostPanicsRemembered));
  return recorded.findings;
}

}  // namespace stepmortem
