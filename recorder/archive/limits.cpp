#include "recorder/archive/limits.h"

#include <unistd.h>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/events/archive_layout.h"
#include "recorder/archive/writing.h"

namespace stepmortem {
namespace {

// A node that has written nothing for this long may have been retired.
constexpr Duration kLongestSilence = std::chrono::hours(30 * 24);

// Each statement is an empty file "limits/SECONDS-BYTES/NODE".
struct Statement {
  std::string path;
  Duration time{};
  Duration max_age{};
  std::uint64_t max_bytes = 0;
};

std::vector<Statement> read_statements(const std::string& top) {
  std::vector<Statement> statements;
  for (const auto& name : list_directory(top).value_or({})) {
    const auto parts = split(name, '-');
    const auto seconds = parse_integer<std::int64_t>(parts.front());
    const auto bytes = parse_integer<std::uint64_t>(parts.back());
    if (!seconds || !bytes) continue;
    for (const auto& node : list_directory(format("{}/{}", top, name)).value_or({})) {
      const auto path = format("{}/{}/{}", top, name, node);
      if (struct stat status{}; lstat(path.c_str(), &status) == 0)
        statements.push_back(
            {path, to_duration(status.st_mtim), std::chrono::seconds(*seconds), *bytes});
    }
  }
  return statements;
}

template <typename Value>
Value upper_median(const std::vector<Statement>& statements, Value Statement::*member) {
  auto values = transformed(statements, [&](const Statement& one) { return one.*member; });
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

}  // namespace

Result<Duration> state_own_limits(const Config& config) {
  const auto top = archived::folder(config, "limits");
  const auto own =
      format("{}-{}", std::chrono::ceil<std::chrono::seconds>(config.archive_max_age).count(),
             config.archive_max_bytes);
  for (const auto& name : list_directory(top).value_or({})) {
    if (name != own && unlink(format("{}/{}/{}", top, name, config.node).c_str()) == 0)
      rmdir(format("{}/{}", top, name).c_str());
  }
  return touch_file(config, format("{}/{}/{}", top, own, config.node));
}

Result<ArchiveLimits> read_agreed_limits(const Config& config) {
  constexpr std::size_t kMostWrongClocks = 2;
  const auto top = archived::folder(config, "limits");
  auto statements = read_statements(top);
  if (statements.empty()) return Error{format("cannot read {}", top)};
  // Lustre and GPFS stamp a file with its writer's clock, so the latest stamps prove nothing.
  sort_by(
      statements, [](const Statement& one) { return one.time; }, std::greater<>());
  const Duration now =
      std::min(wall_time(), statements[std::min(statements.size() / 2, kMostWrongClocks)].time);
  erase_if(statements, [&](const Statement& one) {
    return now - one.time > kLongestSilence && unlink(one.path.c_str()) == 0;
  });
  return ArchiveLimits{upper_median(statements, &Statement::max_age),
                       upper_median(statements, &Statement::max_bytes), now,
                       statements.size() == 1};
}

}  // namespace stepmortem
