#pragma once

#include <simdjson.h>

#include "common/base/json.h"
#include "common/fabric/snapshot.h"

// The accessors of common/base/json.h over simdjson's values, for the events that every node of a
// large job sends.
namespace stepmortem {

struct JsonView {
  std::optional<simdjson::dom::element> value;
  bool is_object() const { return value && value->is_object(); }
};

inline JsonView member(const JsonView& object, const char* key) {
  simdjson::dom::element found;
  if (!object.value || object.value->at_key(key).get(found) != simdjson::SUCCESS) return {};
  return {found};
}

template <typename Value>
std::optional<Value> value_at(const JsonView& object, const char* key) {
  Value value{};
  if (!object.value || object.value->at_key(key).get(value) != simdjson::SUCCESS)
    return std::nullopt;
  return value;
}

inline std::string_view view_at(const JsonView& object, const char* key) {
  return value_at<std::string_view>(object, key).value_or("");
}
inline std::string text_at(const JsonView& object, const char* key) {
  return std::string(view_at(object, key));
}
inline std::optional<std::int64_t> integer_at(const JsonView& object, const char* key) {
  return value_at<std::int64_t>(object, key);
}
inline std::optional<double> number_at(const JsonView& object, const char* key) {
  return value_at<double>(object, key);
}
inline std::optional<bool> flag_at(const JsonView& object, const char* key) {
  return value_at<bool>(object, key);
}
inline std::optional<int> int_at(const JsonView& object, const char* key) {
  return as_int(integer_at(object, key));
}
inline std::optional<Duration> clock_at(const JsonView& object, const char* key) {
  return as_clock(integer_at(object, key));
}

inline std::vector<JsonView> array_at(const JsonView& object, const char* key) {
  std::vector<JsonView> items;
  if (const auto array = value_at<simdjson::dom::array>(object, key)) {
    for (const auto item : *array) items.push_back({item});
  }
  return items;
}

inline std::vector<std::string> texts_at(const JsonView& object, const char* key) {
  std::vector<std::string> texts;
  for (const auto& item : array_at(object, key)) {
    if (std::string_view text; item.value->get(text) == simdjson::SUCCESS) texts.emplace_back(text);
  }
  return texts;
}

inline Counters counters_at(const JsonView& object, const char* key) {
  Counters counters;
  if (const auto fields = value_at<simdjson::dom::object>(object, key)) {
    for (const auto field : *fields) {
      std::int64_t count = -1;
      if (field.value.get(count) == simdjson::SUCCESS && count >= 0)
        counters.emplace_hint(counters.end(), field.key, count);
    }
  }
  return counters;
}

}  // namespace stepmortem
