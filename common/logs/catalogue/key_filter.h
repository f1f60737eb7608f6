// Finds many plain texts in one pass, so that patterns run only on the few lines that hold one.
//
// It hashes the 5 bytes at every fourth position of the text. Each such piece is called a sample. A
// key may start at any position, so the table holds four samples of each key, one for each
// remainder by 4. For "segfault" they are "segfa", "egfau", "gfaul" and "fault". A key of under 8
// bytes does not have four, so it costs a search of its own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace stepmortem {

class KeyFilter {
 public:
  static constexpr std::size_t kFastKeyLength = 8;
  static constexpr int kHashBits = 19;
  static constexpr std::size_t kSlots = std::size_t{1} << kHashBits;

  struct Hit {
    std::size_t position;
    std::size_t owner;
  };

  void add(std::string_view key, std::size_t owner);
  // Returns a filter that finds the same keys, but is faster on logs like `text`. A long key has
  // many samples, and this chooses those that are rare in `text`.
  KeyFilter tuned_to(std::string_view text) const;
  // Returns every occurrence of every key, in no particular order.
  std::vector<Hit> find(std::string_view text) const;

 private:
  struct Key {
    std::string text;
    std::size_t owner;
  };
  struct Sample {
    std::uint64_t bytes;
    std::size_t key;
    std::size_t offset;  // The sample starts here in the key.
  };

  static constexpr std::size_t kBuckets = 1024;

  using Frequency = std::function<std::size_t(std::uint64_t sample)>;

  void add_samples(const Key& key, const Frequency& frequency);
  void confirm(std::string_view text, std::size_t position, std::uint64_t bytes,
               std::vector<Hit>& hits) const;

  std::vector<Key> keys_;
  std::vector<Key> short_keys_;
  // This has one bit for each hash, which is set if a sample has it. So few are set that nearly all
  // of a text is ruled out at once, and yet the table stays in the processor's cache.
  std::vector<std::uint64_t> is_used_ = std::vector<std::uint64_t>(kSlots / 64);
  std::vector<std::vector<Sample>> buckets_ = std::vector<std::vector<Sample>>(kBuckets);
};

}  // namespace stepmortem
