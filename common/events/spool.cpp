#include "common/events/spool.h"

#include <grp.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "common/base/child.h"
#include "common/base/files.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/base/trusted_directory.h"
#include "common/events/event_types.h"
#include "common/events/layout.h"

namespace stepmortem {
namespace {

// An event that the reader makes. It is the same every time, so repeated exports merge.
Event observation_after(const Event& last, std::string_view type) {
  Event event = last;
  event.type = type;
  event.origin.writer = "reader-of-" + last.origin.writer;
  event.sequence = type == event::kRecordCut ? 0 : 1;
  event.json = {{"type", type}, {"writer", event.origin.writer}, {"seq", event.sequence}};
  for (const char* key :
       {"format", "node", "boot", "time_us", "uptime_us", "job", "step", "stepd", "restart"}) {
    if (last.json.contains(key)) event.json[key] = last.json[key];
  }
  return event;
}

bool holds(const Events& events, std::string_view type) {
  return std::any_of(events.list.begin(), events.list.end(),
                     [&](const Event& event) { return event.type == type; });
}

bool is_cut(const struct stat& status) {
  return (status.st_mode & (S_IWUSR | S_IRWXO)) == 0;
}

// A step that found the disk full has only a file's name, "JOB/STEP.plugin-STEPD.jsonl".
void add_loss_of_step(std::string_view path, const struct stat& status, const Config& config,
                      Events& events) {
  constexpr std::string_view kPlugin = "plugin-";
  const auto name = split(base_name(path), '.');
  const auto job = parse_integer<std::uint32_t>(base_name(path.substr(0, path.rfind('/'))));
  if (!job || name.size() != 3 || !starts_with(name[1], kPlugin)) return;
  const auto stand_in = parse_event(to_line({{"format", event::kFormat},
                                             {"type", event::kStepStart},
                                             {"node", config.node},
                                             {"writer", name[1]},
                                             {"seq", 0},
                                             {"time_us", to_duration(status.st_mtim).count()},
                                             {"job", *job},
                                             {"step", name[0]},
                                             {"stepd", name[1].substr(kPlugin.size())}}));
  if (stand_in) events.list.push_back(observation_after(*stand_in, event::kRecordCut));
}

void add_observation(const std::string& path, const struct stat& status, bool writer_lives,
                     const Config& config, Events& events) {
  if (events.list.empty()) {
    if (is_cut(status)) add_loss_of_step(path, status, config, events);
    return;
  }
  const Event& last = events.list.back();
  if (is_cut(status)) {
    events.list.push_back(observation_after(last, event::kRecordCut));
    return;
  }
  if (writer_lives || !holds(events, event::kStepStart) || holds(events, event::kStepEnd)) return;
  const bool same_boot = last.origin.boot == boot_id();
  if (!same_boot && last.origin.node != config.node) return;  // A copy of another node's spool.
  Event vanished = observation_after(last, event::kStepVanished);
  if (!same_boot) vanished.json["rebooted"] = true;
  events.list.push_back(std::move(vanished));
}

Result<Events> read_directory(const std::string& directory, const Config& config) {
  const auto names = list_directory(directory);
  if (!names && names.error().code != ENOENT) return names.error();
  Events events;
  for (const auto& name : names.value_or({})) {
    if (ends_with(name, ".jsonl"))
      read_event_file(format("{}/{}", directory, name), config, events);
  }
  return events;
}

}  // namespace

Result<gid_t> find_group(const std::string& name) {
  if (const auto number = parse_integer<gid_t>(name)) return *number;
  const auto look_up = [&]() -> std::string {
    const group* entry = getgrnam(name.c_str());
    return entry ? std::to_string(entry->gr_gid) : "";
  };
  // The directory service may be out of reach along with the fabric.
  const auto answer = run_in_child(look_up, Deadline::after(std::chrono::seconds(2)));
  if (const auto number = parse_integer<gid_t>(answer.value_or(""))) return *number;
  return Error{
      format("AdminGroup={}: {}", name, answer ? "no such group" : answer.error().message)};
}

bool has_live_writer(int fd) {
  // The writer locks before it sets the mode or writes. Trying the lock any sooner could take it
  // from the writer.
  struct stat status {};
  if (fstat(fd, &status) != 0) return true;
  if (status.st_size == 0 && (status.st_mode & S_IRGRP) == 0) {
    return wall_time() - to_duration(status.st_mtim) < std::chrono::minutes(1);
  }
  return flock(fd, LOCK_SH | LOCK_NB) != 0;
}

void read_event_file(const std::string& path, const Config& config, Events& events) {
  const auto file = open_regular_file(path);
  if (!file) {
    if (file.error().code != ENOENT) events.notes.push_back(file.error().message + ".");
    return;
  }
  // Asked first: all that a dead writer wrote is then there to be read.
  const bool writer_lives = has_live_writer(file->get());
  Events own;
  read_events(file->get(), path, own);
  struct stat status {};
  if (fstat(file->get(), &status) == 0) add_observation(path, status, writer_lives, config, own);
  std::move(own.list.begin(), own.list.end(), std::back_inserter(events.list));
  std::move(own.notes.begin(), own.notes.end(), std::back_inserter(events.notes));
}

Result<Events> read_job_events(const Config& config, std::uint32_t job) {
  return read_directory(job_directory(config, job), config);
}

Result<Events> read_node_events(const Config& config) {
  return read_directory(node_events_directory(config), config);
}

Result<std::vector<std::uint32_t>> list_spooled_jobs(const Config& config) {
  const auto names = list_directory(jobs_directory(config));
  if (!names && names.error().code != ENOENT) return names.error();
  std::vector<std::uint32_t> jobs;
  for (const auto& name : names.value_or({})) {
    if (const auto job = parse_integer<std::uint32_t>(name)) jobs.push_back(*job);
  }
  std::sort(jobs.begin(), jobs.end());
  return jobs;
}

Result<void> prepare_directories(const Config& config) {
  if (auto made = make_trusted_directory(config.run_dir); !made) return made;
  if (auto made = make_trusted_directory(config.spool_dir); !made) return made;
  if (config.admin_group.empty()) return {};
  const auto group = find_group(config.admin_group);
  if (!group) return group.error();
  for (const auto& path :
       {config.spool_dir, jobs_directory(config), node_events_directory(config)}) {
    if (auto made = make_private_directory(path); !made) return made;
    if (chown(path.c_str(), static_cast<uid_t>(-1), *group) != 0) {
      return errno_error("give AdminGroup", path);
    }
  }
  return {};
}

}  // namespace stepmortem
