#include "common/events/retention.h"

#include <sys/stat.h>
#include <unistd.h>

#include <map>

#include "common/base/files.h"
#include "common/base/trusted_directory.h"
#include "common/config/folders.h"
#include "common/events/archive_layout.h"
#include "common/events/removal_mark.h"
#include "common/events/spool.h"
#include "common/events/spool_clock.h"
#include "common/events/trouble.h"

namespace stepmortem {
namespace {

constexpr std::uint64_t kBlockSize = 512;

// The files of one step, or one file of the node's own events. They are removed together.
struct SpooledRecord {
  std::vector<std::string> paths;
  std::uint64_t bytes = 0;
  Duration modified{};
  std::int64_t uid = -1;  // The job's user, or -1 for the node's own events.
  bool running = false;
  bool clean = false;
  bool unarchived = false;  // The archive has yet to get it.
  bool copied = true;       // The archive has all of it.
  std::optional<std::uint32_t> job;
};

// Adds the size of `directory` itself to its first record.
void measure_directory(const std::string& directory, std::optional<std::uint32_t> job,
                       std::vector<SpooledRecord>& records) {
  const bool by_step = job.has_value();
  std::map<std::string, SpooledRecord> found;
  struct stat status {};
  for (const auto& name : list_directory(directory).value_or({})) {
    const auto path = format("{}/{}", directory, name);
    if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    SpooledRecord& record = found[by_step ? name.substr(0, name.find('.')) : name];
    record.paths.push_back(path);
    record.job = job;
    if ((status.st_mode & archived::kCopied) == 0) record.copied = false;
    if (by_step && (status.st_mode & archived::kSettled) == 0) record.unarchived = true;
    record.bytes += static_cast<std::uint64_t>(status.st_blocks) * kBlockSize;
    record.modified = std::max(record.modified, to_duration(status.st_mtim));
  }
  if (found.empty() && by_step) rmdir(directory.c_str());
  if (!found.empty() && lstat(directory.c_str(), &status) == 0) {
    found.begin()->second.bytes += static_cast<std::uint64_t>(status.st_blocks) * kBlockSize;
  }
  for (auto& entry : found) records.push_back(std::move(entry.second));
}

void classify(SpooledRecord& record) {
  bool ended = false;
  bool troubled = false;
  const auto take = [&](std::string_view line) {
    // Snapshots are skipped: they are nine tenths of a full spool, and the health check has only
    // seconds.
    if (line.empty() || line_has_type(line, event::Fabric::kType)) return;
    const auto event = parse_event(line);
    if (!event) return;
    if (const auto start = event->as<event::StepStart>()) record.uid = start->uid.value_or(-1);
    const auto end = event->as<event::StepEnd>();
    ended = ended || end;
    troubled = troubled || (end && end->failed) || !trouble_in(*event).empty();
  };
  for (const auto& path : record.paths) {
    const auto file = open_regular_file(path);
    if (!file) continue;
    record.running = record.running || has_live_writer(file->get());
    if (!for_each_line(file->get(), path, take)) troubled = true;
  }
  record.clean = ended && !troubled;
}

std::string removed_count_path(const Config& config) {
  return format("{}/removed.{}", config.run_dir, config.node);
}

// When a job's last record is removed, its mark and its folder are removed too.
void mark_or_remove_job(const Config& config, std::uint32_t job, const event::JobCut& cut) {
  const auto directory = job_directory(config, job);
  if (list_event_files(directory).value_or({}).empty()) {
    unlink(removal_mark_path(config, job).c_str());
    rmdir(directory.c_str());
  } else if (cut.records > 0) {
    add_removal_mark(removal_mark_path(config, job), cut, wall_time());
  }
}

// The removed steps are counted first. The count is kept in RunDir, because the spool may be full.
void remove_records(const Config& config, const std::vector<const SpooledRecord*>& records,
                    event::CutBy by, RemovalLog& log) {
  if (records.empty()) return;
  const auto steps = std::count_if(records.begin(), records.end(),
                                   [](auto* record) { return record->job.has_value(); });
  const auto total = count_removed_steps(config) + static_cast<std::uint64_t>(steps);
  static_cast<void>(replace_file(removed_count_path(config), std::to_string(total), 0640));
  std::map<std::uint32_t, event::JobCut> cuts;
  for (const auto* record : records) {
    for (const auto& path : record->paths) unlink(path.c_str());
    if (!record->job) continue;
    event::JobCut& cut = cuts.try_emplace(*record->job, event::JobCut{by}).first->second;
    if (record->uid >= 0) cut.uid = record->uid;
    if (record->copied && !config.archive_dir.empty()) continue;
    ++cut.records;
    cut.had_trouble |= !record->clean;
    // Clean steps are not logged, since a busy node removes them all day long.
    if (!record->clean) log.add(by, cut.uid, *record->job, record->bytes);
  }
  for (const auto& [job, cut] : cuts) mark_or_remove_job(config, job, cut);
}

void remove_old_records(const Config& config, std::vector<SpooledRecord>& records,
                        RemovalLog& log) {
  const Duration now = read_spool_clock(config);
  std::vector<SpooledRecord> kept;
  std::vector<const SpooledRecord*> old;
  for (auto& record : records) {
    record.unarchived = record.unarchived && !config.archive_dir.empty();
    const bool is_old = now - record.modified > config.spool_max_age;
    if (is_old) classify(record);
    if (is_old && !record.running && (record.clean || !record.unarchived)) {
      old.push_back(&record);
    } else {
      kept.push_back(std::move(record));
    }
  }
  remove_records(config, old, event::CutBy::kSpoolAge, log);
  records = std::move(kept);
}

std::uint64_t total_bytes(const std::vector<SpooledRecord>& records) {
  std::uint64_t total = 0;
  for (const auto& record : records) total += record.bytes;
  return total;
}

// Chooses the records to remove, in order, to bring `total` down to `target_bytes`. Clean ones go
// first, and troubled ones that are not yet archived go last. Running steps stay.
std::vector<const SpooledRecord*> choose_evictions(const std::vector<SpooledRecord>& records,
                                                   std::uint64_t target_bytes,
                                                   std::uint64_t& total) {
  const auto uid_and_bytes = [](auto* record) { return std::pair(record->uid, record->bytes); };
  std::vector<const SpooledRecord*> evictions;
  for (const int worth : {0, 1, 2}) {
    auto group = pointers_to(records);
    erase_if(group, [&](auto* record) {
      return record->running || (record->clean ? 0 : record->unarchived ? 2 : 1) != worth;
    });
    sort_by(group, [](auto* record) { return record->modified; });
    const auto chosen = choose_from_largest_users(group, uid_and_bytes, target_bytes, total);
    evictions.insert(evictions.end(), chosen.begin(), chosen.end());
  }
  return evictions;
}

}  // namespace

Trimmed enforce_retention(const Config& config) {
  // A planted link could make root remove files anywhere.
  if (!check_trusted_directory(config.spool_dir) || !check_trusted_directory(config.run_dir))
    return {};
  std::vector<SpooledRecord> records;
  const auto jobs = list_spooled_jobs(config).value_or({});
  for (const auto job : jobs) measure_directory(job_directory(config, job), job, records);
  measure_directory(node_events_directory(config), std::nullopt, records);
  RemovalLog log;
  remove_old_records(config, records, log);
  std::uint64_t total = total_bytes(records);
  if (total > spool_trim_threshold(config)) {
    for (auto& record : records) classify(record);
    // A record that another process has just removed would look like a step that never ended.
    erase_if(records, [](const auto& record) { return !path_exists(record.paths.front()); });
    total = total_bytes(records);
    // The target is well below the limit, so that the next step does not set off another pass.
    const auto evictions = choose_evictions(records, config.spool_max_bytes / 8 * 5, total);
    remove_records(config, evictions, event::CutBy::kSpoolSize, log);
  }
  return {total, log.lines("from the spool failed steps of ")};
}

std::uint64_t count_removed_steps(const Config& config) {
  return parse_integer<std::uint64_t>(read_attribute(removed_count_path(config)).value_or(""))
      .value_or(0);
}

}  // namespace stepmortem
