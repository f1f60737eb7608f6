#include "cli/sources/archive_reader.h"

#include <unistd.h>

#include <cerrno>

#include "common/base/child.h"
#include "common/events/archive_access.h"
#include "common/events/archive_cluster.h"
#include "common/events/archive_layout.h"
#include "common/events/event.h"
#include "common/events/removal_mark.h"
#include "common/events/spool.h"

namespace stepmortem {
namespace {

// Each line that the child writes starts with one of these tags.
enum Tag : char {
  kJob = 'j',
  kFile = 'f',
  kLine = 'l',
  kNote = 'n',
  kError = 'e',
  kAlive = 'a',
  kDone = 'd'
};

class Walker {
 public:
  explicit Walker(int output) : output_(output) {}

  void answer(const Config& config, const ArchiveQuery& query) {
    const auto own = in_own_part_of_archive(config, ArchiveUse::kRead);
    const auto done =
        own ? work_in_archive(config, [&] { return walk(*own, query); }) : own.error();
    if (!done) tell(kError, printable(done.error().message));
    tell(kDone, "");
    flush();
  }

 private:
  Result<void> walk(const Config& own, const ArchiveQuery& query) {
    if (own.opened_archive_folders.empty()) {
      if (const auto names = list_directory(own.archive_dir); !names) return names.error();
    }
    // Files that were at the top of ArchiveDir before another cluster claimed it may be ours too.
    if (!own.archive_part->empty()) parts_.emplace_back(own).archive_part = "";
    parts_.push_back(own);
    if (query.health_reports) {
      read_health_reports(own);
    } else if (!query.history_of.empty()) {
      for (const auto& part : parts_) {
        const auto path = archived::node_file(part, query.history_of, archived::kHistorySuffix);
        if ((eaccess(path.c_str(), F_OK) == 0 || errno != ENOENT) && may_be_ours(part, path))
          read_file_of_events(path);
      }
    } else {
      read_jobs(query);
    }
    return unreadable_ ? Result<void>(*unreadable_) : Result<void>();
  }

  bool may_be_ours(const Config& part, const std::string& path) const {
    struct stat status {};
    return &part == &parts_.back() || (lstat(path.c_str(), &status) == 0 &&
                                       to_duration(status.st_mtim) < part.archive_claimed_at);
  }

  void tell(Tag tag, std::string_view text) {
    unsent_.append(1, tag).append(text).append(1, '\n');
    if (unsent_.size() > (1 << 16)) flush();
  }

  void flush() {
    write_all(output_, unsent_);
    unsent_.clear();
  }

  std::set<std::uint32_t> resolve(const Config& part, const std::string& alias) const {
    const auto path = archived::alias_path(part, alias);
    const auto id = parse_integer<std::uint32_t>(
        path && may_be_ours(part, *path) ? read_link(*path).value_or("") : "");
    return id ? std::set{*id} : std::set<std::uint32_t>();
  }

  std::set<std::uint32_t> list_tasks(const Config& part, std::uint32_t array) {
    std::set<std::uint32_t> jobs;
    const auto links = archived::aliases_directory(part, array);
    for (const auto& folder : list(links)) {
      tell(kAlive, "");
      flush();
      for (const auto& alias : list(format("{}/{}", links, folder)))
        jobs.merge(resolve(part, alias));
    }
    return jobs;
  }

  std::set<std::uint32_t> list_jobs(const Config& part, const ArchiveQuery& query) {
    std::set<std::uint32_t> jobs;
    const auto index = archived::index_directory(part);
    list(index);  // This only finds out whether we may read the index.
    const Duration to =
        &part == &parts_.back() ? query.to : std::min(query.to, part.archive_claimed_at);
    for (const auto& slot : archived::list_index_slots(part, query.from, to)) {
      tell(kAlive, "");
      flush();
      for (const auto& entry : list(format("{}/{}", index, slot))) {
        const bool is_wanted = query.with_clean || !ends_with(entry, archived::kCleanSuffix);
        const auto job = parse_integer<std::uint32_t>(entry.substr(0, entry.find('.')));
        if (!job || ends_with(entry, archived::kRemovedSuffix)) continue;
        if (is_wanted || query.also_when_clean.count(*job) > 0) jobs.insert(*job);
      }
    }
    return jobs;
  }

  void read_jobs(const ArchiveQuery& query) {
    std::set<std::uint32_t> jobs = query.also;
    for (const auto& part : parts_) {
      if (!query.job) {
        jobs.merge(query.array ? list_tasks(part, *query.array) : list_jobs(part, query));
      } else if (query.job->alias.empty()) {
        jobs = {query.job->id};
      } else if (auto found = resolve(part, query.job->alias); !found.empty()) {
        jobs = std::move(found);
      }
    }
    for (const auto job : jobs) {
      tell(kJob, std::to_string(job));
      if (!query.ids_only) read_job(job, query.owner);
    }
  }

  void read_job(std::uint32_t job, std::optional<std::int64_t> owner) {
    std::vector<std::string> paths;
    for (const auto& part : parts_) {
      const auto directory = archived::job_directory(part, job);
      for (const auto& folder : list(directory)) {
        for (const auto& name : list(format("{}/{}", directory, folder))) {
          auto path = format("{}/{}/{}", directory, folder, name);
          if (!ends_with(name, archived::kUnfinishedSuffix) && may_be_ours(part, path))
            paths.push_back(std::move(path));
        }
      }
    }
    const Config& own = parts_.back();
    if (const auto cut = read_removal_mark(archived::removal_mark(own, job), job, own.node))
      tell(kLine, to_line(cut->json));
    // One user's `list` must not read everybody's jobs in full, so the uid is checked first. Every
    // step is checked, because jobs of several users may have had this id.
    const auto is_owners = [&](const std::string& path) {
      if (contains(base_name(path), ".recorder-")) return false;
      tell(kAlive, "");
      flush();
      return read_uid_in(path) == owner;
    };
    if (owner && !any_of(paths, is_owners)) return;
    for (const auto& path : paths) read_file_of_events(path);
  }

  void read_health_reports(const Config& part) {
    const auto directory = archived::nodes_directory(part);
    for (const auto& folder : list(directory)) {
      for (const auto& name : list(format("{}/{}", directory, folder))) {
        if (ends_with(name, archived::kReportSuffix))
          read_file_of_events(format("{}/{}/{}", directory, folder, name));
      }
    }
  }

  std::vector<std::string> list(const std::string& directory) {
    const auto names = list_directory(directory);
    if (!names && names.error().code == ENOTDIR) read_file_of_events(directory);
    if (!names && names.error().code != ENOENT && names.error().code != ENOTDIR)
      skip(names.error());
    return names.value_or({});
  }

  void skip(const Error& error) {
    if (error.code == EACCES && !unreadable_)
      unreadable_ = Error{error.message + "; the archive is for root and AdminGroup"};
    if (error.code != EACCES) tell(kNote, format("Skipped: {}.", printable(error.message)));
  }

  void read_file_of_events(const std::string& path) {
    if (!ends_with(path, event::kEventFileSuffix)) return skip({path + " is not a file of events"});
    const auto file = open_regular_file(path);
    if (!file) return skip(file.error());
    tell(kFile, printable(path));
    if (const auto read = for_each_line(file->get(), path, [&](auto line) { tell(kLine, line); });
        !read)
      skip(read.error());
    flush();
  }

  std::vector<Config> parts_;  // The parts of the archive to read. This cluster's own is the last.
  int output_;
  std::string unsent_;
  std::optional<Error> unreadable_;
};

}  // namespace

Result<void> read_archive(const Config& config, const ArchiveQuery& query,
                          const std::function<void(std::uint32_t job)>& on_job,
                          const LineSink& sink) {
  Child child({"the archive's reader", kArchiveSilenceTimeout,
               [&](int output) { Walker(output).answer(config, query); }});
  LineSource source{"", true};
  Result<void> outcome;
  bool is_done = false;
  const auto take = [&](std::string_view line) {
    const auto text = line.substr(1);
    switch (line[0]) {
      case kJob: on_job(parse_integer<std::uint32_t>(text).value_or(0)); break;
      case kFile: source.name = text; break;
      case kLine: sink.line(text, source); break;
      case kNote: sink.note(std::string(text)); break;
      case kError: outcome = Error{std::string(text)}; break;
      default: is_done = line[0] == kDone;
    }
  };
  for (;; child.wait_for_news()) {
    const std::size_t had = child.output().size();
    const bool is_open = child.read_output();
    const bool has_news = child.output().size() > had;
    take_lines(child.output(), take);
    if (is_done) return outcome;
    if (!is_open) return Error{format("reading the archive {} failed", config.archive_dir)};
    if (has_news) child.renew_time_limit();
    if (child.is_overdue())
      return Error{format("the archive {} does not answer", config.archive_dir), ETIMEDOUT};
  }
}

}  // namespace stepmortem
