#include "healthcheck/observe/previous_panic.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/base/checksum.h"
#include "common/base/files.h"
#include "common/logs/input/log_scanner.h"
#include "common/logs/node/growing_log.h"
#include "common/logs/node/node_logs.h"
#include "common/logs/report.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxPanics = 8;
constexpr std::size_t kMaxDumpFiles = 256;
constexpr std::size_t kMaxDumpBytes = std::size_t{512} << 10;
constexpr std::size_t kMaxTotalBytes = std::size_t{16} << 20;
constexpr int kMaxDumpDepth = 2;
constexpr Duration kTimeToWriteParts = 60s;

// The newest file comes first.
using DumpFiles = std::multimap<Duration, std::string, std::greater<>>;

// These are the names of pstore's records, and then of kdump's on Debian, SUSE and Red Hat.
bool is_dump_name(std::string_view name) {
  return (starts_with(name, "dmesg-") && !ends_with(name, ".enc.z")) ||
         starts_with(name, "dmesg.") || name == "dmesg" || name == "vmcore-dmesg.txt";
}

// On Ubuntu anyone may write to /var/crash, so only root's files count, and no links.
void find_dump_files(const std::string& directory, int depth, Deadline deadline, DumpFiles& found) {
  for (const auto& name : list_directory(directory).value_or({})) {
    if (deadline.passed()) return;
    const std::string path = format("{}/{}", directory, name);
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0 || (status.st_uid != 0 && status.st_uid != geteuid()) ||
        (status.st_mode & S_IWOTH) != 0) {
      continue;
    }
    if (S_ISDIR(status.st_mode) && depth < kMaxDumpDepth) {
      find_dump_files(path, depth + 1, deadline, found);
    } else if (S_ISREG(status.st_mode) && status.st_nlink == 1 && is_dump_name(name)) {
      found.emplace(std::chrono::seconds(status.st_mtime), path);
      if (found.size() > kMaxDumpFiles) found.erase(std::prev(found.end()));
    }
  }
}

struct Dump {
  std::string path;
  Duration written_at{};
  std::string series;  // This is the directory and pstore's "Panic#1", or empty for a whole log.
  std::map<int, std::string, std::greater<>> parts;  // Part 1 is the end of the log.
};

// pstore cuts the log into records that start with "Panic#1 Part3". It writes "Oops" and "Shutdown"
// records too, which the kernel may have outlived.
void add_dump(std::vector<Dump>& dumps, const std::string& path, Duration written_at,
              std::string text) {
  const auto heading =
      words(std::string_view(text).substr(0, std::min<std::size_t>(text.find('\n'), 64)));
  if (heading.size() != 2 || !contains(heading[0], "#") || !starts_with(heading[1], "Part")) {
    dumps.push_back({path, written_at, "", {}});
    dumps.back().parts[1] = std::move(text);
    return;
  }
  if (!starts_with(heading[0], "Panic#")) return;
  const int part = parse_integer<int>(heading[1].substr(4)).value_or(1);
  const std::string series = format("{} {}", folder_of(path), heading[0]);
  auto dump = std::find_if(dumps.begin(), dumps.end(), [&](const Dump& known) {
    return known.series == series && !known.parts.count(part) &&
           known.written_at - written_at <= kTimeToWriteParts;
  });
  if (dump == dumps.end()) dump = dumps.insert(dump, {path, written_at, series, {}});
  if (part == 1) dump->path = path;
  text.erase(0, text.find('\n') + 1);
  dump->parts[part] = std::move(text);
}

std::vector<Dump> read_dumps(const Config& config, Deadline deadline,
                             std::vector<std::string>& notices) {
  DumpFiles files;
  for (const char* root : {"/sys/fs/pstore", "/var/lib/systemd/pstore", "/var/crash"}) {
    find_dump_files(config.sys_root + root, 0, deadline, files);
  }
  std::vector<Dump> dumps;
  std::size_t total = 0;
  for (const auto& [written_at, path] : files) {
    if (deadline.passed() || total > kMaxTotalBytes) break;
    // systemd's dmesg.txt only repeats the records beside it.
    const auto is_beside = [&, directory = folder_of(path)](const auto& file) {
      return starts_with(file.second, directory + "/dmesg-");
    };
    if (ends_with(path, "/dmesg.txt") && any_of(files, is_beside)) continue;
    auto tail = read_log_tail(path, 0, kMaxDumpBytes);
    if (!tail) {
      notices.push_back(tail.error().message);
      continue;
    }
    total += tail->text.size();
    add_dump(dumps, path, written_at, std::move(tail->text));
  }
  return dumps;
}

// A dump is plain text, in which a file's name with a line break can forge any line. But nothing
// of a user's runs after the crash, so the last one in the dump is real.
std::optional<LogEvent> last_crash(const Catalogue& catalogue, const Dump& dump) {
  std::optional<LogEvent> last;
  LogScanner scanner(catalogue, Writer::kAny, [&](LogEvent&& event) {
    const bool is_fatal_lbug = event.rule->kind == kind::kLustreLbug && event.fields.count("panic");
    if (is_fatal_lbug || event.rule->kind == kind::kKernelPanic) last = std::move(event);
  });
  for (const auto& part : dump.parts) {
    scanner.feed(part.second);
    if (!ends_with(part.second, "\n")) scanner.feed("\n");
  }
  scanner.finish();
  return last;
}

PreviousPanic to_panic(const Catalogue& catalogue, const Dump& dump, LogEvent crash) {
  const std::string id =
      format("{:08x}{:08x}", checksum(crash.time),
             checksum(format("{} {}", crash.evidence, field(crash.fields, "pid"))));
  Tally tally(catalogue);
  tally.add(std::move(crash));
  Finding finding = std::move(to_findings(tally.take_groups()).front());
  finding.fields["previous_boot"] = true;
  finding.fields["dump"] = dump.path;
  return {id, dump.path, dump.written_at, std::move(finding)};
}

}  // namespace

PreviousPanics find_previous_panics(const Config& config, Deadline deadline) {
  PreviousPanics found;
  std::optional<Catalogue> catalogue;
  std::set<std::string> ids;
  for (const auto& dump : read_dumps(config, deadline, found.notices)) {
    if (found.panics.size() == kMaxPanics || deadline.passed()) break;
    if (!catalogue) catalogue = load_node_rules(config, found.notices);
    auto crash = last_crash(*catalogue, dump);
    if (!crash) {
      found.notices.push_back(format("{} holds no panic or oops that a rule knows", dump.path));
      continue;
    }
    auto panic = to_panic(*catalogue, dump, std::move(*crash));
    if (ids.insert(panic.id).second) found.panics.push_back(std::move(panic));
  }
  if (deadline.passed()) found.notices.emplace_back("the time ran out while reading crash dumps");
  return found;
}

}  // namespace stepmortem
