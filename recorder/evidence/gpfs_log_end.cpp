#include "recorder/evidence/gpfs_log_end.h"

#include <algorithm>

namespace stepmortem {
namespace {

constexpr std::chrono::seconds kGpfsLookTimeout{5};
// slurmstepd has just woken us, and a fork at once would keep it off the CPU.
constexpr std::chrono::milliseconds kGpfsLookDelay{2};

struct LogEndLook {
  Duration uptime{};
  LogCursor end;

  template <typename Key>
  void keys(Key& key) {
    key("uptime", uptime);
    key("end", end);
  }
};

}  // namespace

void GpfsLogEnd::request(Duration since, Take take) {
  if (latest_at_ >= since) return take(latest_);
  waiting_.push_back({since, std::move(take)});
  if (waiting_.size() == 1) start_look();
}

void GpfsLogEnd::start_look() {
  const auto look = [this]() -> Result<LogEndLook> {
    const Duration began = uptime();
    const auto end = find_end_of_gpfs_log(config_);
    if (!end) return end.error();
    return LogEndLook{began, {"", std::nullopt, *end}};
  };
  const auto answer = [this](const Result<LogEndLook>& seen) {
    latest_at_ = seen ? seen->uptime : uptime();
    latest_ = seen ? Result(seen->end.gpfs.value_or(FilePosition())) : seen.error();
    for (auto& waited : std::exchange(waiting_, {})) request(waited.since, std::move(waited.take));
  };
  const Duration rest = latest_at_.value_or(Duration()) + kSharingWindow - uptime();
  helpers_.submit_after(
      std::max<Duration>(rest, kGpfsLookDelay),
      question<LogEndLook>("end of the GPFS log", kGpfsLookTimeout, look, answer));
}

}  // namespace stepmortem
