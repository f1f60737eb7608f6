#include "common/events/retention.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <map>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/events/event_types.h"
#include "common/events/layout.h"
#include "common/events/spool.h"

namespace stepmortem {
namespace {

constexpr std::uint64_t kBlockSize = 512;

// Adds the size of `directory` itself to its first record.
void measure_directory(const std::string& directory, bool by_step,
                       std::vector<SpooledRecord>& records) {
  std::map<std::string, SpooledRecord> found;
  struct stat status {};
  for (const auto& name : list_directory(directory).value_or({})) {
    const auto path = format("{}/{}", directory, name);
    if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    SpooledRecord& record = found[by_step ? name.substr(0, name.find('.')) : name];
    record.paths.push_back(path);
    record.bytes += static_cast<std::uint64_t>(status.st_blocks) * kBlockSize;
    record.modified = std::max(record.modified, std::chrono::seconds(status.st_mtim.tv_sec) +
                                                    Duration(status.st_mtim.tv_nsec / 1000));
  }
  if (!found.empty() && lstat(directory.c_str(), &status) == 0) {
    found.begin()->second.bytes += static_cast<std::uint64_t>(status.st_blocks) * kBlockSize;
  }
  for (auto& entry : found) records.push_back(std::move(entry.second));
}

// Searches the text instead of parsing it: a full spool has tens of thousands of files. A key
// cannot be forged from inside a string, where its quotes would be escaped.
void classify(SpooledRecord& record) {
  constexpr std::size_t kReadLimit = std::size_t{16} << 20;
  const auto type = [](std::string_view name) { return format(R"("type":"{}")", name); };
  bool ended = false;
  bool troubled = false;
  for (const auto& path : record.paths) {
    const auto file = open_regular_file(path);
    if (!file) continue;
    record.running = record.running || has_live_writer(file->get());
    const auto text = read_all(file->get(), kReadLimit, path).value_or("");
    constexpr std::string_view kUidKey = R"("uid":)";
    if (const auto at = text.find(kUidKey); at != std::string::npos) {
      const auto uid = parse_quantity(std::string_view(text).substr(at + kUidKey.size(), 12));
      if (uid) record.uid = static_cast<std::int64_t>(uid->value);
    }
    ended = ended || contains(text, type(event::kStepEnd));
    troubled =
        troubled || contains(text, R"("failed":true)") || contains(text, type(event::kCrash));
  }
  record.clean = ended && !troubled;
}

std::uint64_t total_bytes(const std::vector<SpooledRecord>& records) {
  std::uint64_t total = 0;
  for (const auto& record : records) total += record.bytes;
  return total;
}

}  // namespace

std::vector<const SpooledRecord*> choose_evictions(const std::vector<SpooledRecord>& records,
                                                   std::uint64_t target_bytes) {
  struct UserShare {
    std::uint64_t bytes = 0;
    std::deque<const SpooledRecord*> oldest_first;
  };
  std::vector<const SpooledRecord*> by_age;
  for (const auto& record : records) {
    if (!record.running) by_age.push_back(&record);
  }
  std::sort(by_age.begin(), by_age.end(),
            [](auto* a, auto* b) { return a->modified < b->modified; });

  std::vector<const SpooledRecord*> evictions;
  std::uint64_t total = total_bytes(records);
  for (const bool clean : {true, false}) {
    std::map<std::int64_t, UserShare> users;
    for (const auto* record : by_age) {
      if (record->clean != clean) continue;
      users[record->uid].bytes += record->bytes;
      users[record->uid].oldest_first.push_back(record);
    }
    while (total > target_bytes && !users.empty()) {
      const auto user = std::max_element(users.begin(), users.end(), [](auto& a, auto& b) {
        return a.second.bytes < b.second.bytes;
      });
      evictions.push_back(user->second.oldest_first.front());
      total -= evictions.back()->bytes;
      user->second.bytes -= evictions.back()->bytes;
      user->second.oldest_first.pop_front();
      if (user->second.oldest_first.empty()) users.erase(user);
    }
  }
  return evictions;
}

std::uint64_t enforce_retention(const Config& config) {
  std::vector<SpooledRecord> records;
  const auto jobs = list_spooled_jobs(config).value_or({});
  for (const auto job : jobs) measure_directory(job_directory(config, job), true, records);
  measure_directory(node_events_directory(config), false, records);
  std::uint64_t total = total_bytes(records);
  if (total <= config.spool_max_bytes) return total;

  for (auto& record : records) classify(record);
  // Well below the limit, so that the next step does not set off another pass.
  for (const auto* record : choose_evictions(records, config.spool_max_bytes / 4 * 3)) {
    for (const auto& path : record->paths) unlink(path.c_str());
    total -= record->bytes;
  }
  for (const auto job : jobs) rmdir(job_directory(config, job).c_str());  // Only if empty.
  return total;
}

}  // namespace stepmortem
