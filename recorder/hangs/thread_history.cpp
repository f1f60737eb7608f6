#include "recorder/hangs/thread_history.h"

#include "common/base/checksum.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kEarlierFingerprintsKept = 8;
// A program that is starting up moves, whatever it will do next.
constexpr Duration kStartUp = 10s;
// The kernel wakes a thread to ask a silent file server again, but not more often than this.
constexpr Duration kShortestRetry = 500ms;

bool has_same_data(const Fingerprint& earlier, const Fingerprint& later) {
  for (std::size_t index = 0; index < std::min(earlier.data.size(), later.data.size()); ++index) {
    const auto before = earlier.data[index], after = later.data[index];
    if (before != after && before != 0 && after != 0) return false;
  }
  return true;
}

std::uint32_t digest_of(const Fingerprint& fingerprint) {
  return checksum(
      to_line(to_json(Fingerprint{fingerprint.place, fingerprint.data, fingerprint.sleeps})));
}

std::uint8_t with_bit(std::uint8_t bits, bool is_set) {
  return static_cast<std::uint8_t>(unsigned{bits} << 1U | (is_set ? 1U : 0U));
}

}  // namespace

void ThreadHistory::extend(Fingerprint next, Duration now, bool is_same_sample) {
  const bool compares = fingerprint.place != 0 && next.place != 0;
  const bool has_moved = compares && next.place != fingerprint.place;
  const bool has_changed = has_moved || (compares && !has_same_data(fingerprint, next));
  changes = with_bit(changes, has_changed);
  moves = with_bit(moves, has_moved);
  if (compares && !is_same_sample && fingerprint.wake_ups != 0 && next.wake_ups != 0) {
    const auto retries = kernel ? (now - sampled_at) / kShortestRetry + 1 : 0;
    keeps_waking = next.wake_ups > fingerprint.wake_ups + static_cast<std::uint64_t>(retries);
  }
  if (has_changed) {
    has_come_back = has_come_back || has(earlier_fingerprints, digest_of(next));
    if (earlier_fingerprints.size() == kEarlierFingerprintsKept)
      earlier_fingerprints.erase(earlier_fingerprints.begin());
    earlier_fingerprints.push_back(digest_of(fingerprint));
  }
  if (has_changed || !compares) {
    equal_samples = 0;
    equal_since = now;
    kernel.reset();
    python.clear();
    keeps_waking = false;
  }
  if (!is_same_sample || equal_samples == 0) ++equal_samples;
  sampled_before = std::exchange(sampled_at, now);
  fingerprint = std::move(next);
}

event::Motion ThreadHistory::motion(Duration age) const {
  // An old job may have phases of minutes.
  const Duration long_enough = std::clamp<Duration>(age / 4, 1500ms, 2min);
  // A loop whose variables are on the heap, as Python's are, looks the same each time.
  if (equal_samples >= (has_come_back ? 6 : 3) && span() >= long_enough)
    return keeps_waking ? event::Motion::kUnknown : event::Motion::kStill;
  // One change alone may be the step into the hang.
  const bool keeps_changing = (changes & 0b1U) != 0 && (changes & 0b110U) != 0;
  if (!keeps_changing || age < kStartUp) return event::Motion::kUnknown;
  if ((moves & 0b111U) != 0) return event::Motion::kMoving;
  return fingerprint.sleeps ? event::Motion::kUnknown : event::Motion::kBusy;
}

}  // namespace stepmortem
