#include "recorder/archive/round.h"

#include "common/base/trusted_directory.h"
#include "common/events/archive_access.h"
#include "recorder/archive/mount.h"
#include "recorder/archive/ship.h"
#include "recorder/loop/helpers.h"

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
                       const std::string& known_mount, const Reply<ArchiveRound>& reply) {
  const auto mount_point = check_archive(config, known_mount);
  if (!mount_point) return reply(mount_point.error());
  const bool has_moved = !known_mount.empty() && *mount_point != known_mount;
  // What was copied before lies hidden under the new mount.
  if (has_moved) forget_what_was_shipped(config);
  // On a full spool, the recorder still knows it for as long as it runs.
  if (*mount_point != recall_archive_mount(config))
    static_cast<void>(remember_archive_mount(config, *mount_point));
  reply(ArchiveRound{*mount_point, is_local_mount(config, *mount_point)});

  const auto end_of_round = Deadline::after(kLongestRound);
  for (const auto job : jobs) {
    reply(ArchiveRound{"", false, {job}});
    const auto shipped = ship_job(config, job, *mount_point, Deadline::after(kJobsTurn));
    const auto finished = shipped && shipped->is_whole ? std::set{job} : std::set<std::uint32_t>();
    reply(shipped ? Result(ArchiveRound{"", false, {}, finished, shipped->bytes})
                  : shipped.error());
    if (end_of_round.passed()) return;
  }
}

ArchiveRound sum_up_round(std::string output, std::string& problem) {
  ArchiveRound round;
  for (auto& news : take_answers<ArchiveRound>(output)) {
    if (!news) {
      problem = news.error().message;
    } else if (!news->mount_point.empty()) {
      round = std::move(*news);  // This answer is the first.
    } else {
      round.begun.merge(news->begun);
      round.finished.merge(news->finished);
      round.bytes += news->bytes;
    }
  }
  return round;
}

}  // namespace stepmortem
