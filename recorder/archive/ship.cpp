#include "recorder/archive/ship.h"

#include <unistd.h>

#include "common/base/checksum.h"
#include "common/base/hostlist.h"
#include "common/base/trusted_directory.h"
#include "common/config/folders.h"
#include "common/events/archive_access.h"
#include "common/events/archive_cluster.h"
#include "common/events/archive_layout.h"
#include "common/events/event.h"
#include "common/events/removal_mark.h"
#include "common/events/spool.h"
#include "common/events/trouble.h"
#include "recorder/archive/mount.h"
#include "recorder/archive/writing.h"

namespace stepmortem {
namespace {

constexpr unsigned kFoldersInAJob = 64;
constexpr std::uint64_t kBlockBytes = 4096;
// This limit is for a job that is known to be troubled, so that a turn need not read all of it.
constexpr std::size_t kMostFilesInATurn = 256;

struct SpoolFile {
  std::string name;
  mode_t mode = 0;
  bool is_finished = true;  // Its writer is done with it.
  Events events;
};

// Files in a job's directory in the archive, with its entries in the index.
struct Shipment {
  std::vector<std::pair<std::string, std::string>> contents;  // Each is a path and its content.
  std::set<std::string> entries;
  std::string alias;
  Duration time{};
};

std::string step_of(const SpoolFile& file) {
  return file.name.substr(0, file.name.find('.'));
}

bool records_stuck_processes(int fd) {
  bool found = false;
  static_cast<void>(for_each_line(fd, "", [&](std::string_view line) {
    found = found || line_has_type(line, event::StepStuck::kType);
  }));
  return found;
}

// Lists the files whose writer is done with them. It adds those of a step with unkillable
// processes, which may end only with a reboot, and that takes a diskless node's spool along.
std::vector<SpoolFile> list_files_to_ship(const std::string& directory) {
  std::vector<SpoolFile> files;
  std::set<std::string> stuck_steps;
  for (const auto& path : list_event_files(directory).value_or({})) {
    const auto file = open_regular_file(path);
    const bool is_finished = file && !has_live_writer(file->get());
    struct stat status {};
    if (!file || fstat(file->get(), &status) != 0) continue;
    files.push_back({std::string(base_name(path)), status.st_mode & 07777, is_finished});
    if (!is_finished && records_stuck_processes(file->get()))
      stuck_steps.insert(step_of(files.back()));
  }
  erase_if(files, [&](const SpoolFile& file) {
    return !file.is_finished && stuck_steps.count(step_of(file)) == 0;
  });
  // A slow archive may take only the first few in a turn, and these never get a mark.
  std::stable_partition(files.begin(), files.end(), [](auto& file) { return file.is_finished; });
  return files;
}

// A slow archive takes a few files a turn. What has arrived must not look like a job that went
// well.
void put_trouble_first(std::vector<SpoolFile>& files) {
  std::map<std::string, std::vector<Event>> by_step;
  for (const auto& file : files) {
    auto& events = by_step[step_of(file)];
    events.insert(events.end(), file.events.list.begin(), file.events.list.end());
  }
  std::set<std::string> troubled;
  for (const auto& [step, events] : by_step) {
    if (!find_trouble(events).empty()) troubled.insert(step);
  }
  std::stable_partition(files.begin(), files.end(), [&](const SpoolFile& file) {
    return file.is_finished && troubled.count(step_of(file)) > 0;
  });
}

// The folder depends on both node and step, so that no folder of a large job grows huge.
std::string place_of(const Config& config, const std::string& name) {
  const auto step = parse_integer<unsigned>(name.substr(0, name.find('.'))).value_or(0);
  return format("{}/{}.{}", (checksum(config.node) + step / 100) % kFoldersInAJob, config.node,
                name);
}

// The recorder's snapshot of a step's end shows that it was there to see a fault.
std::set<std::string> find_unwatched_steps(const std::vector<Event>& events) {
  std::map<std::string, std::string> by_stepd;
  for (const auto& event : events) {
    if (event.is<event::StepEnd>() && event.origin.step)
      by_stepd[event.origin.step->stepd] = event.origin.step->step;
  }
  for (const auto& event : events) {
    const auto fabric = event.as<event::FabricOf<event::NoKeys>>();
    if (fabric && event.origin.step && fabric->at == SnapshotTime::kEnd && !fabric->is_late)
      by_stepd.erase(event.origin.step->stepd);
  }
  std::set<std::string> steps;
  for (const auto& [stepd, step] : by_stepd) steps.insert(step);
  return steps;
}

// This one event stands for all of this node's steps of the job.
std::optional<Event> describe_clean_node(const std::vector<Event>& events) {
  const Event* first = nullptr;
  Duration last{};
  bool has_other_nodes = false;
  std::string ranks;
  std::set<std::string> steps, switch_guids;
  for (const auto& event : events) {
    if (const auto fabric = switch_guids.empty() ? event.as<event::Fabric>() : std::nullopt)
      switch_guids = switch_guids_of(fabric->snapshot);
    last = std::max(last, event.time);
    if (const auto started = event.as<event::StepRanks>()) ranks = started->ranks;
    const auto start = event.as<event::StepStart>();
    if (!start || !event.origin.step) continue;
    if (!first || event.time < first->time) first = &event;
    steps.insert(event.origin.step->step);
    has_other_nodes |=
        start->node_count > 1 || start->job_nodes.find_first_of("[,") != std::string::npos;
  }
  if (!has_other_nodes) return std::nullopt;
  const auto writer = "clean-" + first->origin.step->stepd;
  event::Envelope envelope = first->envelope();
  envelope.writer = writer;
  envelope.sequence = 0;
  envelope.step = envelope.stepd = "";
  return make_event(
      envelope,
      event::NodeClean{compress_hostlist(steps), compress_hostlist(find_unwatched_steps(events)),
                       last, first->as<event::StepStart>()->uid, ranks, switch_guids});
}

Shipment plan_shipment(const Config& config, std::uint32_t job, const std::vector<SpoolFile>& files,
                       const std::vector<Event>& events, bool troubled) {
  Shipment shipment;
  for (const auto& event : events) {
    shipment.time = std::max(shipment.time, event.time);
    if (shipment.alias.empty() && event.is<event::StepStart>())
      shipment.alias = alias_of(*event.as<event::StepStart>());
  }
  if (troubled) {
    for (const auto& file : files) {
      std::string& content = shipment.contents.emplace_back(place_of(config, file.name), "").second;
      for (const auto& event : file.events.list) content += to_line(event.json) + '\n';
    }
    if (const auto cut = read_removal_mark(removal_mark_path(config, job), job, config.node))
      shipment.contents.front().second += to_line(cut->json) + '\n';
    shipment.entries.insert(std::to_string(job));
    if (!shipment.alias.empty()) shipment.entries.insert(shipment.alias);
  } else if (const auto clean = describe_clean_node(events)) {
    shipment.contents.emplace_back(
        place_of(config, format("{}{}", clean->origin.writer, event::kEventFileSuffix)),
        to_line(clean->json) + '\n');
    shipment.entries.insert(format("{}{}", job, archived::kCleanSuffix));
  }
  return shipment;
}

// Returns the file server's time.
Result<Duration> enter_in_slot(const Config& config, Duration time, const std::string& entry) {
  return touch_file(config, format("{}/{}/{}", archived::index_directory(config),
                                   archived::index_slot(time), entry));
}

Result<void> enter_in_index(const Config& config, std::uint32_t job, const Shipment& shipment) {
  if (auto trusted = make_trusted_directory(config.archive_dir); !trusted) return trusted;
  for (const auto& entry : shipment.entries) {
    auto now = enter_in_slot(config, shipment.time, entry);
    // `list` looks among the last days, where a wrong clock has not put the job.
    if (now && std::chrono::abs(*now - wall_time()) > std::chrono::hours(1))
      now = enter_in_slot(config, *now, entry);
    if (!now) return now.error();
  }
  const auto link = archived::alias_path(config, shipment.alias);
  if (!link || shipment.entries.count(shipment.alias) == 0 ||
      read_link(*link) == std::to_string(job))
    return {};
  if (auto made = make_parents(config, *link); !made) return made;
  unlink(link->c_str());
  if (symlink(std::to_string(job).c_str(), link->c_str()) != 0 && errno != EEXIST) {
    return errno_error("create", *link);
  }
  return {};
}

// Counts in `delivered` the files that arrive, also if a later one fails.
Result<void> deliver(const Config& config, std::uint32_t job, const Shipment& shipment,
                     Deadline end_of_turn, std::size_t& delivered) {
  // The index comes first, so that retention knows of all that is there.
  if (auto entered = enter_in_index(config, job, shipment); !entered) return entered;
  for (const auto& [place, content] : shipment.contents) {
    if (delivered > 0 && end_of_turn.passed()) break;
    const auto path = format("{}/{}", archived::job_directory(config, job), place);
    if (auto made = make_parents(config, path); !made) return made;
    if (auto written = write_whole(path, content); !written) return written;
    ++delivered;
  }
  return {};
}

void set_marks(const std::string& directory, const SpoolFile& file, mode_t marks) {
  if (!file.is_finished) return;
  chmod(format("{}/{}", directory, file.name).c_str(),
        (file.mode & ~(archived::kSettled | archived::kCopied)) | marks);
}

}  // namespace

Result<Shipped> ship_job(const Config& config, std::uint32_t job, const std::string& mount_point,
                         Deadline end_of_turn) {
  const auto directory = job_directory(config, job);
  auto files = list_files_to_ship(directory);
  const auto is_copied = [](const SpoolFile& file) { return (file.mode & archived::kCopied) != 0; };
  const auto is_settled = [](const SpoolFile& file) {
    return (file.mode & archived::kSettled) != 0;
  };
  const bool was_troubled = any_of(files, is_copied);
  erase_if(files, is_copied);
  if (files.empty() || (!was_troubled && all_of(files, is_settled))) return Shipped();
  const std::size_t left = files.size();
  if (was_troubled) files.resize(std::min(left, kMostFilesInATurn));
  std::vector<Event> events;
  for (auto& file : files) {
    read_event_file(format("{}/{}", directory, file.name), config, file.events);
    events.insert(events.end(), file.events.list.begin(), file.events.list.end());
  }
  const bool troubled = was_troubled || !find_trouble(events).empty();
  if (troubled) put_trouble_first(files);
  const Shipment shipment = plan_shipment(config, job, files, events, troubled);

  std::size_t delivered = 0;
  Result<void> done;
  if (!shipment.contents.empty()) {
    const Error unmounted{mount_point + " is not mounted, and ArchiveDir was on it"};
    if (!is_mounted(mount_point)) return unmounted;
    umask(027);
    const auto own = in_own_part_of_archive(config, ArchiveUse::kWrite);
    if (!own) return own.error();
    done = work_in_archive(config,
                           [&] { return deliver(*own, job, shipment, end_of_turn, delivered); });
    if (!is_mounted(mount_point)) return unmounted;
  }
  // A clean job's one line stands for all of its files.
  files.resize(troubled || !done ? delivered : files.size());
  for (const auto& file : files)
    set_marks(directory, file, archived::kSettled | (troubled ? archived::kCopied : 0));
  if (!done) return done.error();
  Shipped shipped{0, files.size() == left};
  for (std::size_t index = 0; index < delivered; ++index)
    shipped.bytes += shipment.contents[index].second.size() + 2 * kBlockBytes;
  return shipped;
}

void forget_what_was_shipped(const Config& config) {
  for (const auto job : list_spooled_jobs(config).value_or({})) {
    const auto directory = job_directory(config, job);
    for (const auto& file : list_files_to_ship(directory)) set_marks(directory, file, 0);
  }
}

}  // namespace stepmortem
