#include "recorder/archive/ship_report.h"

#include <sys/stat.h>

#include <cerrno>

#include "common/base/checksum.h"
#include "common/base/trusted_directory.h"
#include "common/config/folders.h"
#include "common/events/archive_access.h"
#include "common/events/archive_layout.h"
#include "common/events/spool.h"
#include "recorder/archive/writing.h"

namespace stepmortem {
namespace {

constexpr std::size_t kLargestHistory = std::size_t{64} << 10;

// A history is the node's event lines, keyed by their time.
using History = std::set<std::pair<Duration, std::string>>;

void add_to_history(const Config& config, const std::string& path, History& history) {
  const auto file = open_regular_file(path);
  Events events;
  if (file) read_events(file->get(), path, events);
  for (const auto& event : events.list) {
    if (event.origin.node == config.node) history.emplace(event.time, to_line(event.json) + '\n');
  }
}

std::string latest_part_of(const History& history) {
  auto first = history.end();
  for (std::size_t size = 0; first != history.begin() && size < kLargestHistory;)
    size += (--first)->second.size();
  std::string text;
  for (; first != history.end(); ++first) text += first->second;
  return text;
}

// The file is left empty if the archive has none, which tells the health check not to wait for it.
Result<void> fetch_ports(const Config& config, const Config& own) {
  if (path_exists(archived_ports_path(config))) return {};
  std::string ports;
  auto done = work_in_archive(config, [&]() -> Result<void> {
    if (auto trusted = make_trusted_directory(config.archive_dir); !trusted) return trusted;
    const auto text =
        read_file(archived::node_file(own, config.node, archived::kPortsSuffix), kLargestPortsFile);
    if (!text && text.error().code != ENOENT) return text.error();
    ports = text.value_or("");
    return {};
  });
  return done ? replace_file(archived_ports_path(config), ports, 0640) : done;
}

}  // namespace

Result<std::string> ship_report(const Config& config, const std::string& known_mount,
                                const std::string& last_checksum) {
  const auto report = read_file(health_report_path(config), event::kMaxLineSize);
  History history;
  for (const auto& path : list_event_files(node_events_directory(config)).value_or({}))
    add_to_history(config, path, history);
  const auto ports = read_file(learned_ports_path(config), kLargestPortsFile).value_or("");
  const auto sum = format("{} {:x}", known_mount, checksum(latest_part_of(history) + ports));

  umask(027);
  const auto own = find_part_to_write(config, known_mount);
  if (!own) return own.error();
  const auto fetched = fetch_ports(config, *own);
  if (!report && history.empty()) return fetched ? Result(sum) : fetched.error();
  const auto done = work_in_archive(config, [&]() -> Result<void> {
    const auto history_path = archived::node_file(*own, config.node, archived::kHistorySuffix);
    auto written = make_trusted_directory(config.archive_dir);
    if (written) written = make_parents(config, history_path);
    if (written && !history.empty() && sum != last_checksum) {
      // A node without a disk has lost what came before its last boot.
      add_to_history(config, history_path, history);
      written = write_whole(history_path, latest_part_of(history));
    }
    if (written && !ports.empty() && sum != last_checksum)
      written = write_whole(archived::node_file(*own, config.node, archived::kPortsSuffix), ports);
    if (!written || !report) return written;
    return write_whole(archived::node_file(*own, config.node, archived::kReportSuffix), *report);
  });
  if (!done || !fetched) return done ? fetched.error() : done.error();
  return sum;
}

}  // namespace stepmortem
