#include "healthcheck/modes/check_run.h"

#include <fcntl.h>
#include <sys/file.h>
#include <syslog.h>

#include <cerrno>

#include "common/base/child.h"
#include "common/events/recorder_socket.h"
#include "common/events/retention.h"
#include "common/fabric/probe.h"
#include "healthcheck/learn/archived_ports.h"
#include "healthcheck/learn/learn.h"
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

void CheckRun::probe() {
  seen_ = observe(config_, saved_,
                  purpose_ == Purpose::kToAct ? saved_.logs : saved_.logs_only_checked);
  if (seen_.orphans) saved_.orphans = *seen_.orphans;
  adopt_archived_ports(config_, saved_);
  learn_ports(config_, seen_, saved_);
  result_ = run_checks(config_, seen_, saved_);
}

bool CheckRun::save_state() {
  const auto done = files_.save(saved_);
  if (!done) log_.record_failure(done.error());
  for (const auto& warning : files_.take_warnings()) log_.record_warning(warning);
  return bool(done);
}

// A failure here is only a warning. The plugin then lacks the snapshot from before a step, and
// `stepmortem fleet` lacks this node's report.
void CheckRun::publish() {
  const auto folder = make_run_folder(config_);
  auto done = folder ? publish_snapshot(config_, seen_.fabric) : folder.error();
  if (done) done = leave_report(config_, seen_.fabric, result_, saved_);
  if (!done) log_.record_warning(done.error().message);
  const auto has_learned = done ? leave_ports_for_archive(config_, saved_) : false;
  if (!has_learned) log_.record_warning(has_learned.error().message);
  if (log_.has_written() || has_learned.value_or(false) ||
      is_turn_to_archive_report(config_, saved_))
    have_report_archived(config_);
}

void CheckRun::remember_logs() {
  saved_.logs_only_checked = {seen_.logs.reading.cursor, open_log_faults({config_, seen_, saved_})};
  if (purpose_ == Purpose::kToAct || saved_.logs.cursor.boot.empty()) {
    saved_.logs = saved_.logs_only_checked;
  }
  log_.record_notices(seen_.logs.reading.notices, saved_);
}

void CheckRun::finish(Deadline deadline) {
  remember_logs();
  log_.record_panics(
      record_previous_panics(config_, saved_, deadline.within(std::chrono::seconds(5))));
  remember_readings(config_, seen_, saved_);
  if (forget_flaps_) {
    for (auto& [port, reading] : saved_.readings) reading.flaps.clear();
  }
  ++saved_.runs;
  save_state();
  if (seen_.orphans && seen_.orphans->empty()) remove_dead_markers(seen_.steps);
  publish();
  if (!config_.metrics_file.empty()) {
    const auto text = format_metrics(seen_, result_, saved_, observe_recording(config_));
    // The collector's directory may be on a shared file system.
    const auto write = [&] { return replace_file(config_.metrics_file, text, 0644); };
    auto done = run_in_child<void>(write, deadline.within(std::chrono::seconds(2)));
    if (!done && done.error().code == ETIMEDOUT)
      done = Error{format("cannot write {}: {}", config_.metrics_file, done.error().message)};
    if (!done) log_.record_failure(done.error());
  }
  const bool has_records =
      path_exists(jobs_directory(config_)) || path_exists(node_events_directory(config_));
  if (has_records && !recorder_is_running(config_)) {
    // If the deadline interrupts the trimming, the next run continues it.
    const auto trimmed =
        run_in_child<Trimmed>([&] { return enforce_retention(config_); }, deadline);
    for (const auto& line : trimmed.value_or({}).log) syslog(LOG_NOTICE, "%s", line.c_str());
  }
}

}  // namespace stepmortem
