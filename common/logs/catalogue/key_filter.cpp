#include "common/logs/catalogue/key_filter.h"

#include <endian.h>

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
  if (position + sizeof padded <= text.size()) return load_sample(text.data() + position);
  text.copy(padded, kSampleBytes, position);
  return load_sample(padded);
}

std::size_t slot_of(std::uint64_t sample) {
  return static_cast<std::size_t>(sample * 0x9e3779b97f4a7c15U >> (64 - KeyFilter::kHashBits));
}

}  // namespace

void KeyFilter::add(std::string_view key, std::size_t owner) {
  if (key.size() < kFastKeyLength) {
    short_keys_.push_back({std::string(key), owner});
  } else {
    add_samples({std::string(key), owner}, [](std::uint64_t /*sample*/) { return 0U; });
  }
}

KeyFilter KeyFilter::tuned_to(std::string_view text) const {
  std::vector<std::uint32_t> counts(kSlots);
  for (std::size_t position = 0; position + sizeof(std::uint64_t) <= text.size(); ++position) {
    ++counts[slot_of(load_sample(text.data() + position))];
  }
  KeyFilter tuned;
  tuned.short_keys_ = short_keys_;
  for (const Key& key : keys_) {
    tuned.add_samples(key, [&](std::uint64_t sample) { return counts[slot_of(sample)]; });
  }
  return tuned;
}

void KeyFilter::add_samples(const Key& key, const Frequency& frequency) {
  for (std::size_t phase = 0; phase < kStride; ++phase) {
    Sample rarest{sample_at(key.text, phase), keys_.size(), phase};
    for (auto offset = phase + kStride; offset + kSampleBytes <= key.text.size();
         offset += kStride) {
      const std::uint64_t bytes = sample_at(key.text, offset);
      if (frequency(bytes) < frequency(rarest.bytes)) rarest = {bytes, keys_.size(), offset};
    }
    const std::size_t slot = slot_of(rarest.bytes);
    is_used_[slot / 64] |= std::uint64_t{1} << slot % 64;
    buckets_[slot % kBuckets].push_back(rarest);
  }
  keys_.push_back(key);
}

void KeyFilter::confirm(std::string_view text, std::size_t position, std::uint64_t bytes,
                        std::vector<Hit>& hits) const {
  for (const Sample& sample : buckets_[slot_of(bytes) % kBuckets]) {
    if (sample.bytes != bytes || sample.offset > position) continue;
    const Key& key = keys_[sample.key];
    const std::size_t start = position - sample.offset;
    if (text.substr(start, key.text.size()) == key.text) hits.push_back({start, key.owner});
  }
}

std::vector<KeyFilter::Hit> KeyFilter::find(std::string_view text) const {
  std::vector<Hit> hits;
  const std::uint64_t* const table = is_used_.data();
  std::size_t position = 0;
  for (; position + sizeof(std::uint64_t) <= text.size(); position += kStride) {
    const std::uint64_t bytes = load_sample(text.data() + position);
    const std::size_t slot = slot_of(bytes);
    if ((table[slot / 64] >> slot % 64 & 1) != 0) confirm(text, position, bytes, hits);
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
