#include "common/events/spool.h"

#include <grp.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <set>

#include "common/base/child.h"
#include "common/base/trusted_directory.h"
#include "common/config/folders.h"
#include "common/events/removal_mark.h"

namespace stepmortem {
namespace {

// Makes an event for something that the reader has noticed. It comes out the same every time, so
// that repeated exports merge.
template <typename Body>
Event observation_after(const Event& last, std::int64_t sequence, const Body& body) {
  const auto writer = "reader-of-" + last.origin.writer;
  event::Envelope envelope = last.envelope();
  envelope.writer = writer;
  envelope.sequence = sequence;
  return make_event(envelope, body);
}

template <typename Body>
bool holds(const Events& events) {
  return any_of(events.list, [](const Event& event) { return event.is<Body>(); });
}

bool is_cut(const struct stat& status) {
  return (status.st_mode & (S_IWUSR | S_IRWXO)) == 0;
}

// The parts of "STEP.plugin-PID-UPTIME.jsonl" or "STEP.recorder-PID-UPTIME.jsonl".
struct StepFileName {
  std::string step;
  std::string writer;
  std::int64_t created = 0;  // The uptime at which the file was created.

  bool is_plugins() const { return starts_with(writer, "plugin-"); }
};

std::optional<StepFileName> parse_step_file_name(std::string_view name) {
  const auto parts = split(name, '.');
  if (parts.size() != 3 || !numbers_its_events(parts[1])) return std::nullopt;
  return StepFileName{std::string(parts[0]), std::string(parts[1]),
                      parse_integer<std::int64_t>(split(parts[1], '-')[2]).value_or(0)};
}

// The plugin's writer is named after the slurmstepd. A recorder's file belongs to the plugin's file
// of the same step that was created last before it.
std::string find_stepd_of(const StepFileName& file, const std::string& directory) {
  std::optional<StepFileName> plugins;
  if (file.is_plugins()) plugins = file;
  for (const auto& name :
       plugins ? std::vector<std::string>() : list_directory(directory).value_or({})) {
    const auto other = parse_step_file_name(name);
    if (other && other->is_plugins() && other->step == file.step &&
        other->created <= file.created && (!plugins || other->created > plugins->created)) {
      plugins = other;
    }
  }
  return plugins ? plugins->writer.substr(plugins->writer.find('-') + 1) : "";
}

// A file may have no event at all, as on a full disk or after a power cut. This makes one from the
// file's path.
std::optional<Event> stand_in_for(const std::string& path, const struct stat& status,
                                  const Config& config) {
  const auto directory = folder_of(path);
  const auto job = parse_integer<std::uint32_t>(base_name(directory));
  const auto name = parse_step_file_name(base_name(path));
  const auto stepd = job && name ? find_stepd_of(*name, directory) : "";
  if (stepd.empty()) return std::nullopt;
  event::Envelope envelope;
  envelope.node = config.node;
  envelope.writer = name->writer;
  envelope.sequence = 0;
  envelope.time = to_duration(status.st_mtim);
  envelope.job = *job;
  envelope.step = name->step;
  envelope.stepd = stepd;
  return make_event(envelope, event::RecordCut());
}

// For a file whose writer has exited, returns whether it lacks events that it should have.
bool is_damaged(const Events& events, const SkippedLines& skipped, std::string_view file_name) {
  const auto name = parse_step_file_name(file_name);
  if (!name) return false;
  std::set<std::int64_t> numbers;
  bool more_was_to_follow = false;
  for (const auto& event : events.list) {
    numbers.insert(event.sequence);
    if (const auto fabric = event.as<event::FabricOf<event::NoKeys>>())
      more_was_to_follow |= fabric->awaits_record_end;
  }
  if (numbers.empty() || *numbers.rbegin() >= static_cast<std::int64_t>(numbers.size()))
    return true;
  if (holds<event::StepEnd>(events) || holds<event::RecordEnd>(events)) return false;
  return skipped.damaged > 0 || skipped.newer > 0 || more_was_to_follow;
}

void add_loss(const std::string& path, const struct stat& status, const Config& config,
              Events& events) {
  const auto last = events.list.empty() ? stand_in_for(path, status, config) : events.list.back();
  if (!last) return;
  const EventOrigin& origin = last->origin;
  event::RecordCut cut{!is_cut(status)};
  cut.rebooted = cut.damaged && origin.node == config.node && !origin.boot.empty() &&
                 origin.boot != boot_id() && !holds<event::StepEnd>(events) &&
                 contains(origin.writer, "plugin");
  events.list.push_back(observation_after(*last, 0, cut));
}

void add_vanishing(const Config& config, Events& events) {
  if (!holds<event::StepStart>(events) || holds<event::StepEnd>(events)) return;
  const Event& last = events.list.back();
  const bool same_boot = last.origin.boot == boot_id();
  // Another boot id proves nothing in a copy of another node's spool.
  if (!same_boot && last.origin.node != config.node) return;
  event::StepVanished gone{false, !same_boot};
  if (gone.rebooted)
    gone.booted_at = std::chrono::round<std::chrono::seconds>(wall_time() - uptime());
  events.list.push_back(observation_after(last, 1, gone));
}

}  // namespace

Result<gid_t> find_group(const std::string& name) {
  if (const auto number = parse_integer<gid_t>(name)) return *number;
  const auto look_up = [&]() -> Result<gid_t> {
    if (const group* entry = getgrnam(name.c_str())) return entry->gr_gid;
    return Error{"no such group"};
  };
  // The lookup runs in a child, since the directory service may be down along with the fabric.
  auto gid = run_in_child<gid_t>(look_up, Deadline::after(std::chrono::seconds(2)));
  return gid ? gid : Error{format("AdminGroup={}: {}", name, gid.error().message)};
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
  // The lock is tested before the read, so that the read sees all that a dead writer wrote.
  const bool writer_lives = has_live_writer(file->get());
  Events own;
  const SkippedLines skipped = read_events(file->get(), path, own);
  struct stat status {};
  if (fstat(file->get(), &status) != 0) {
    own.notes.push_back(errno_error("read", path).message + ".");
  } else if (is_cut(status) || (!writer_lives && is_damaged(own, skipped, base_name(path)))) {
    // The step's end may be among what is lost, so its absence proves nothing.
    add_loss(path, status, config, own);
  } else if (!writer_lives) {
    add_vanishing(config, own);
  }
  std::move(own.list.begin(), own.list.end(), std::back_inserter(events.list));
  std::move(own.notes.begin(), own.notes.end(), std::back_inserter(events.notes));
}

std::string read_first_line(const std::string& path) {
  const auto file = open_regular_file(path);
  std::string line;
  while (file && line.size() <= event::kMaxLineSize) {
    const auto block = read_at(file->get(), line.size(), 2048, path).value_or("");
    line += block.substr(0, block.find('\n'));
    if (block.empty() || contains(block, "\n")) break;
  }
  return line;
}

std::optional<std::int64_t> read_uid_in(const std::string& path) {
  return integer_at(parse_object(read_first_line(path)), "uid");
}

Result<std::vector<std::string>> list_event_files(const std::string& directory) {
  auto names = list_directory(directory);
  if (!names) return names.error().code == ENOENT ? std::vector<std::string>() : names;
  erase_if(*names,
           [](const std::string& name) { return !ends_with(name, event::kEventFileSuffix); });
  return transformed(*names, [&](const std::string& name) { return directory + '/' + name; });
}

Result<Events> read_job_events(const Config& config, std::uint32_t job) {
  const auto paths = list_event_files(job_directory(config, job));
  if (!paths) return paths.error();
  Events events;
  for (const auto& path : *paths) read_event_file(path, config, events);
  auto cut = read_removal_mark(removal_mark_path(config, job), job, config.node);
  if (cut && !events.list.empty()) events.list.push_back(std::move(*cut));
  return events;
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
