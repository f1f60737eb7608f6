#include "common/logs/catalogue/key_filter.h"

#include <endian.h>

#include <algorithm>
#include <cstring>

namespace stepmortem {
namespace {

constexpr std::size_t kSampleBytes = 5;
constexpr std::size_t kStride = KeyFilter::kFastKeyLength - kSampleBytes + 1;

// Reads 8 bytes, and keeps the first 5.
std::uint64_t load_sample(const char* bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return le64toh(word) << (8 * (sizeof word - kSampleBytes));
}

std::uint64_t sample_at(std::string_view text, std::size_t position) {
  char padded[sizeof(std::uint64_t)] = {};
  text.copy(padded, kSampleBytes, position);
  return load_sample(padded);
}

std::size_t slot_of(std::uint64_t sample) {
  return static_cast<std::size_t>(sample * 0x9e3779b97f4a7c15U >> 48);
}

int commonness(char letter) {
  if (std::string_view(" etaoinsr0").find(letter) != std::string_view::npos) return 3;
  return (letter >= 'a' && letter <= 'z') || (letter >= '1' && letter <= ':') ? 2 : 1;
}

std::size_t rarest_window(std::string_view key) {
  std::size_t best = 0;
  int sum = 0;  // Relative to the first window.
  int lowest = 0;
  for (std::size_t start = 1; start + KeyFilter::kFastKeyLength <= key.size(); ++start) {
    sum += commonness(key[start + KeyFilter::kFastKeyLength - 1]) - commonness(key[start - 1]);
    if (sum < lowest) best = start;
    lowest = std::min(lowest, sum);
  }
  return best;
}

}  // namespace

void KeyFilter::add(std::string_view key, std::size_t owner) {
  if (key.size() < kFastKeyLength) {
    short_keys_.push_back({std::string(key), owner});
    return;
  }
  const std::size_t window = rarest_window(key);
  for (std::size_t offset = window; offset < window + kStride; ++offset) {
    const std::uint64_t bytes = sample_at(key, offset);
    std::uint8_t& bucket = bucket_of_[slot_of(bytes)];
    if (bucket == 0) bucket = static_cast<std::uint8_t>(slots_used_++ % 255 + 1);
    buckets_[bucket].push_back({bytes, keys_.size(), offset});
  }
  keys_.push_back({std::string(key), owner});
}

void KeyFilter::confirm(std::string_view text, std::size_t position, std::uint64_t bytes,
                        std::vector<Hit>& hits) const {
  for (const Sample& sample : buckets_[bucket_of_[slot_of(bytes)]]) {
    if (sample.bytes != bytes || sample.offset > position) continue;
    const Key& key = keys_[sample.key];
    const std::size_t start = position - sample.offset;
    if (text.substr(start, key.text.size()) == key.text) hits.push_back({start, key.owner});
  }
}

std::vector<KeyFilter::Hit> KeyFilter::find(std::string_view text) const {
  std::vector<Hit> hits;
  // Suspects are listed without a branch and confirmed afterwards, because a mispredicted branch
  // costs as much as a dozen samples.
  constexpr std::size_t kBatch = 256;
  const std::uint8_t* const table = bucket_of_.data();
  std::size_t position = 0;
  while (position + sizeof(std::uint64_t) <= text.size()) {
    const std::size_t last =
        std::min(position + (kBatch - 1) * kStride, text.size() - sizeof(std::uint64_t));
    std::size_t suspects[kBatch];
    std::size_t count = 0;
#pragma GCC unroll 4
    for (; position <= last; position += kStride) {
      suspects[count] = position;
      count += table[slot_of(load_sample(text.data() + position))] != 0;
    }
    for (std::size_t index = 0; index < count; ++index) {
      confirm(text, suspects[index], load_sample(text.data() + suspects[index]), hits);
    }
  }
  for (; position + kSampleBytes <= text.size(); position += kStride) {
    confirm(text, position, sample_at(text, position), hits);
  }
  for (const Key& key : short_keys_) {
    for (auto at = text.find(key.text); at != text.npos; at = text.find(key.text, at + 1)) {
      hits.push_back({at, key.owner});
    }
  }
  return hits;
}

}  // namespace stepmortem
