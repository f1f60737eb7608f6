#include "recorder/archive/round.h"

#include "common/base/files.h"
#include "common/base/json.h"
#include "common/base/trusted_directory.h"
#include "common/events/archive_access.h"
#include "recorder/archive/mount.h"
#include "recorder/archive/ship.h"

namespace stepmortem {
namespace {

constexpr std::chrono::seconds kJobsTurn{1};
constexpr std::chrono::seconds kLongestRound{1};

Result<std::string> check_archive(const Config& config, const std::string& known_mount) {
  std::string mount_point;
  const auto checked = work_in_archive(config, [&]() -> Result<void> {
    const auto found = find_archive_mount(config, known_mount);
    if (!found) return found.error();
    mount_point = *found;
    return check_trusted_directory(config.archive_dir);
  });
  if (!checked) return checked.error();
  return mount_point;
}

}  // namespace

void run_archive_round(const Config& config, const std::deque<std::uint32_t>& jobs,
                       const std::string& known_mount, int output) {
  // Each line has what is new, and the reader takes them all into one ArchiveRound.
  const auto tell = [output](const ArchiveRound& news) {
    write_all(output, to_line(to_json(news)) + '\n');
  };
  const auto tell_problem = [&](const Error& error) {
    tell({"", false, {}, {}, 0, error.message});
  };
  const auto mount_point = check_archive(config, known_mount);
  if (!mount_point) return tell_problem(mount_point.error());
  const bool has_moved = !known_mount.empty() && *mount_point != known_mount;
  // What was copied before lies hidden under the new mount.
  if (has_moved) forget_what_was_shipped(config);
  // On a full spool, the recorder still knows it for as long as it runs.
  if (*mount_point != recall_archive_mount(config))
    static_cast<void>(remember_archive_mount(config, *mount_point));
  tell({*mount_point, is_local_mount(config, *mount_point)});

  const auto end_of_round = Deadline::after(kLongestRound);
  std::uint64_t bytes = 0;
  for (const auto job : jobs) {
    tell({"", false, {job}});
    if (const auto shipped = ship_job(config, job, *mount_point, Deadline::after(kJobsTurn))) {
      bytes += shipped->bytes;
      tell({"", false, {}, shipped->is_whole ? std::set{job} : std::set<std::uint32_t>(), bytes});
    } else {
      tell_problem(shipped.error());
    }
    if (end_of_round.passed()) return;
  }
}

ArchiveRound parse_archive_round(std::string_view report) {
  ArchiveRound round;
  for (const auto line : split(report, '\n'))
    round = read_json(parse_object(line), std::move(round));
  return round;
}

}  // namespace stepmortem
