#include "recorder/evidence/gpfs_log_end.h"

#include <algorithm>

namespace stepmortem {
namespace {

constexpr std::chrono::seconds kGpfsPollTimeout{5};
// slurmstepd has just woken us, and a fork at once would keep it off the CPU.
constexpr std::chrono::milliseconds kGpfsPollDelay{2};

struct LogEndAnswer {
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
  if (waiting_.size() == 1) start_poll();
}

void GpfsLogEnd::start_poll() {
  const auto find = [this]() -> Result<LogEndAnswer> {
    const Duration began = uptime();
    const auto end = find_end_of_gpfs_log(config_);
    if (!end) return end.error();
    return LogEndAnswer{began, {"", std::nullopt, *end}};
  };
  const auto answer = [this](const Result<LogEndAnswer>& seen) {
    latest_at_ = seen ? seen->uptime : uptime();
    latest_ = seen ? Result(seen->end.gpfs.value_or(FilePosition())) : seen.error();
    for (auto& waited : std::exchange(waiting_, {})) request(waited.since, std::move(waited.take));
  };
  const Duration pause = latest_at_.value_or(Duration()) + kSharingWindow - uptime();
  helpers_.submit(
      question("end of the GPFS log", kGpfsPollTimeout, as_root<LogEndAnswer>(find), answer), 1,
      std::max<Duration>(pause, kGpfsPollDelay));
}

}  // namespace stepmortem
