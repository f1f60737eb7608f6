// Removes old records from the spool. The recorder does this, or the health check where no recorder
// runs.
#pragma once

#include <cstdint>
#include <deque>

#include "common/config/config.h"

namespace stepmortem {

// A spool is trimmed from this size on, which leaves room for what is written meanwhile.
inline std::uint64_t spool_trim_threshold(const Config& config) {
  return config.spool_max_bytes / 8 * 7;
}

// Chooses what to remove, in order, to bring `total_bytes` down to `target_bytes`, and takes its
// size off that total. It takes the oldest item of whichever user has most, so that one user's
// flood pushes out only that user's items. `uid_and_bytes` returns that pair for an item.
template <typename Item, typename Measure>
std::vector<Item*> choose_from_largest_users(const std::vector<Item*>& oldest_first,
                                             const Measure& uid_and_bytes,
                                             std::uint64_t target_bytes,
                                             std::uint64_t& total_bytes) {
  struct Share {
    std::uint64_t bytes = 0;
    std::deque<std::pair<Item*, std::uint64_t>> items;
  };
  std::map<std::optional<std::int64_t>, Share> users;
  for (Item* item : oldest_first) {
    const auto [uid, bytes] = uid_and_bytes(item);
    users[uid].bytes += bytes;
    users[uid].items.emplace_back(item, bytes);
  }
  std::vector<Item*> chosen;
  while (total_bytes > target_bytes && !users.empty()) {
    const auto user = std::max_element(users.begin(), users.end(), [](auto& one, auto& other) {
      return one.second.bytes < other.second.bytes;
    });
    Share& share = user->second;
    const auto [item, bytes] = share.items.front();
    chosen.push_back(item);
    total_bytes -= bytes;
    share.bytes -= bytes;
    share.items.pop_front();
    if (share.items.empty()) users.erase(user);
  }
  return chosen;
}

struct Trimmed {
  std::uint64_t bytes = 0;       // The size of the spool afterwards.
  std::vector<std::string> log;  // What was removed.

  template <typename Key>
  void keys(Key& key) {
    key("bytes", bytes);
    key("log", log);
  }
};

// Keeps the spool within SpoolMaxAge and SpoolMaxSize. It leaves an unsafe spool alone.
Trimmed enforce_retention(const Config& config);

// Returns how many steps' records have been removed since the node booted.
std::uint64_t count_removed_steps(const Config& config);

}  // namespace stepmortem
