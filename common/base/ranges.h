// The standard algorithms on a whole container, as C++20 has them.
#pragma once

#include <algorithm>
#include <functional>
#include <iterator>
#include <numeric>
#include <utility>
#include <vector>

namespace stepmortem {

template <typename Range, typename Test>
bool any_of(const Range& range, const Test& test) {
  return std::any_of(std::begin(range), std::end(range), test);
}

template <typename Range, typename Test>
bool all_of(const Range& range, const Test& test) {
  return std::all_of(std::begin(range), std::end(range), test);
}

template <typename Range, typename Value>
bool has(const Range& range, const Value& value) {
  return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

// Both must be sorted.
template <typename Range>
bool includes(const Range& whole, const Range& part) {
  return std::includes(whole.begin(), whole.end(), part.begin(), part.end());
}

// Returns null if no element passes the test.
template <typename Range, typename Test>
auto* first_of(Range& range, const Test& test) {
  const auto found = std::find_if(std::begin(range), std::end(range), test);
  return found == std::end(range) ? nullptr : &*found;
}

template <typename Item, typename Test>
void erase_if(std::vector<Item>& vector, const Test& test) {
  vector.erase(std::remove_if(vector.begin(), vector.end(), test), vector.end());
}
template <typename Map, typename Test>
void erase_if(Map& map, const Test& test) {
  for (auto at = map.begin(); at != map.end();) at = test(*at) ? map.erase(at) : std::next(at);
}

// Returns a vector with the result of `change` for each element.
template <typename Range, typename Change>
auto transformed(Range&& range, const Change& change) {
  std::vector<std::decay_t<decltype(change(*std::begin(range)))>> results;
  results.reserve(std::size(range));
  for (auto&& element : range) results.push_back(change(element));
  return results;
}
template <typename Range>
auto pointers_to(Range& range) {
  return transformed(range, [](auto& element) { return &element; });
}
template <typename Map>
auto values_of(Map map) {
  return transformed(map, [](auto& entry) { return std::move(entry.second); });
}

// Sorts by the result of `key` for each element, and keeps equal ones in order.
template <typename Vector, typename Key, typename Order = std::less<>>
void sort_by(Vector& vector, const Key& key, Order comes_first = {}) {
  const auto keys = transformed(vector, key);
  std::vector<std::size_t> sources(keys.size());
  std::iota(sources.begin(), sources.end(), 0);
  std::stable_sort(sources.begin(), sources.end(), [&](std::size_t left, std::size_t right) {
    return comes_first(keys[left], keys[right]);
  });
  vector = transformed(sources, [&](std::size_t source) { return std::move(vector[source]); });
}

}  // namespace stepmortem
