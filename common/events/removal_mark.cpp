#include "common/events/removal_mark.h"

#include <unistd.h>

#include "common/base/files.h"
#include "common/base/hostlist.h"

namespace stepmortem {

// The link's text is like "ArchiveMaxSize 1772460130 1042 17 1": the limit, the time, the uid, the
// number of records, and whether there was trouble. ext4 keeps up to 59 bytes in the inode.
void add_removal_mark(const std::string& path, event::JobCut cut, Duration time) {
  if (const auto mark = read_removal_mark(path, 0, "")) {
    const auto earlier = *mark->as<event::JobCut>();
    cut.records += earlier.uid == cut.uid ? earlier.records : 0;
    cut.had_trouble |= earlier.uid == cut.uid && earlier.had_trouble;
  }
  const auto text = format("{} {} {} {} {:d}", name_of(cut.by), time / std::chrono::seconds(1),
                           cut.uid ? std::to_string(*cut.uid) : "-", cut.records, cut.had_trouble);
  unlink(path.c_str());
  [[maybe_unused]] const int made = symlink(text.c_str(), path.c_str());
}

std::optional<Event> read_removal_mark(const std::string& path, std::uint32_t job,
                                       const std::string& node) {
  const auto text = read_link(path).value_or("");
  const auto fields = words(text);
  if (fields.size() < 5) return std::nullopt;
  const event::JobCut cut{parse_name<event::CutBy>(fields[0]).value_or(event::CutBy::kOther),
                          parse_integer<std::int64_t>(fields[2]),
                          parse_integer<std::uint64_t>(fields[3]).value_or(0), fields[4] == "1"};
  const std::chrono::seconds time(parse_integer<std::uint32_t>(fields[1]).value_or(0));
  const char* writer = cut.is_of_archive() ? "reader-of-archive" : "reader-of-spool";
  return make_event(
      {{}, "", node, "", writer, static_cast<std::int64_t>(cut.records), time, {}, job}, cut);
}

void RemovalLog::add(event::CutBy by, std::optional<std::int64_t> uid, std::uint32_t job,
                     std::uint64_t bytes) {
  Removed& removed = removed_[{by, uid}];
  removed.jobs.insert(job);
  removed.bytes += bytes;
}

std::vector<std::string> RemovalLog::lines(std::string_view what) const {
  constexpr std::size_t kLongestList = 500;
  return transformed(removed_, [&](const auto& entry) {
    const auto& [by, uid] = entry.first;
    const Removed& removed = entry.second;
    return format("removed {}{} of uid {} ({} KiB) for {}: {}", what,
                  count_of(removed.jobs.size(), "job"), uid ? std::to_string(*uid) : "?",
                  removed.bytes >> 10, name_of(by),
                  cut_list(compress_numbers(removed.jobs), kLongestList));
  });
}

}  // namespace stepmortem
