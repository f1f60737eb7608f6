#include "common/events/spool_clock.h"

#include <sys/stat.h>

#include "common/base/files.h"
#include "common/base/json.h"
#include "common/base/process.h"
#include "common/config/folders.h"

namespace stepmortem {
namespace {

// An earlier reading comes from a clock that was never set, and catching up from it would take
// decades.
constexpr Duration kYear2020 = std::chrono::hours(24 * 365 * 50);

struct ClockReading {
  Duration time{}, uptime{};
  std::string boot;

  template <typename Key>
  void keys(Key& key) {
    key("time_us", time);
    key("uptime_us", uptime);
    key("boot", boot);
  }
};

// If no reading was saved, the newest of the other state files gives a time that has surely come.
Duration time_of_latest_state(const std::string& folder) {
  Duration latest{};
  struct stat status {};
  for (const auto& name : list_directory(folder).value_or({})) {
    if (stat(format("{}/{}", folder, name).c_str(), &status) == 0)
      latest = std::max(latest, to_duration(status.st_mtim));
  }
  return latest == Duration() && stat(folder.c_str(), &status) == 0 ? to_duration(status.st_mtim)
                                                                    : latest;
}

}  // namespace

Duration read_spool_clock(const Config& config) {
  const auto folder = make_state_folder(config).value_or(state_directory(config));
  const auto path = format("{}/clock.{}.json", folder, config.node);
  auto last = read_json<ClockReading>(parse_object(read_attribute(path).value_or("")));
  ClockReading now{wall_time(), uptime(), boot_id()};
  if (last.time < kYear2020) last = {time_of_latest_state(folder), now.uptime, now.boot};
  const Duration passed = now.uptime - (last.boot == now.boot ? last.uptime : Duration());
  const Duration trusted = std::min(now.time, last.time + 2 * std::max(passed, Duration()));
  now.time = std::max(trusted, last.time);
  static_cast<void>(replace_file(path, to_line(to_json(now)), 0640));
  return trusted;
}

}  // namespace stepmortem
