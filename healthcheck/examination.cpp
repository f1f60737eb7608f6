#include "healthcheck/examination.h"

#include <fcntl.h>
#include <sys/file.h>
#include <syslog.h>

#include <cerrno>

#include "common/base/child.h"
#include "common/events/recorder_socket.h"
#include "common/events/retention.h"
#include "common/fabric/probe.h"
#include "healthcheck/memory/learn.h"
#include "healthcheck/report/metrics.h"
#include "healthcheck/report/node_report.h"
#include "healthcheck/report/record_panics.h"

namespace stepmortem {

Result<UniqueFd> take_run_lock(const Config& config, Deadline deadline) {
  const auto folder = find_writable_state_folder(config);
  if (!folder) return folder.error();
  const auto path = format("{}/{}.lock", *folder, fabric_state_name(config, "health"));
  UniqueFd lock(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!lock) return errno_error("open", path);
  while (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return errno_error("lock", path);
    if (deadline.passed()) return Error{"another run is under way", EWOULDBLOCK};
    sleep_for(std::chrono::milliseconds(20));
  }
  return lock;
}

void Examination::look() {
  seen_ = observe(config_, memory_,
                  purpose_ == Purpose::kToAct ? memory_.logs : memory_.logs_only_checked);
  if (seen_.orphans) memory_.orphans = *seen_.orphans;
  learn_ports(config_, seen_, memory_);
  judgement_ = judge(config_, seen_, memory_);
}

bool Examination::save_memory() {
  const auto saved = files_.save(memory_);
  note(saved);
  for (const auto& warning : files_.take_warnings()) journal_.record_warning(warning);
  return bool(saved);
}

// Without these, the plugin only lacks the snapshot from before a step, and `fleet` this node.
void Examination::publish() {
  const auto folder = make_run_folder(config_);
  auto done = folder ? publish_snapshot(config_, seen_.fabric) : folder.error();
  if (done) done = leave_report(config_, judgement_, memory_);
  if (!done) journal_.record_warning(done.error().message);
  if (journal_.has_written() || is_turn_to_archive_report(config_, memory_))
    have_report_archived(config_);
}

void Examination::remember_logs() {
  memory_.logs_only_checked = {seen_.logs.reading.cursor,
                               open_log_faults({config_, seen_, memory_})};
  if (purpose_ == Purpose::kToAct || memory_.logs.cursor.boot.empty()) {
    memory_.logs = memory_.logs_only_checked;
  }
  journal_.record_notices(seen_.logs.reading.notices, memory_);
}

void Examination::conclude(Deadline deadline) {
  remember_logs();
  journal_.record_panics(
      record_previous_panics(config_, memory_, deadline.within(std::chrono::seconds(5))));
  remember_readings(config_, seen_, memory_);
  if (forgive_flaps_) {
    for (auto& [port, reading] : memory_.readings) reading.flaps.clear();
  }
  ++memory_.runs;
  save_memory();
  if (seen_.orphans && seen_.orphans->empty()) remove_dead_markers(seen_.steps);
  publish();
  if (!config_.metrics_file.empty()) {
    const auto text = format_metrics(seen_, judgement_, memory_, observe_recording(config_));
    // The collector's directory may be on a shared file system.
    const auto write = [&] { return replace_file(config_.metrics_file, text, 0644); };
    const auto done = run_in_child<void>(write, deadline.within(std::chrono::seconds(2)));
    note(done || done.error().code != ETIMEDOUT
             ? done
             : Error{format("cannot write {}: {}", config_.metrics_file, done.error().message)});
  }
  const bool has_records =
      path_exists(jobs_directory(config_)) || path_exists(node_events_directory(config_));
  if (has_records && !recorder_is_running(config_)) {
    // Cut short, it goes on in the next run.
    const auto trimmed =
        run_in_child<Trimmed>([&] { return enforce_retention(config_); }, deadline);
    for (const auto& line : trimmed.value_or({}).log) syslog(LOG_NOTICE, "%s", line.c_str());
  }
}

void Examination::note(const Result<void>& result) {
  if (!result) journal_.record_failure(result.error());
}

}  // namespace stepmortem
