// JSON for every program but the plugin. Whatever has a fixed shape is a struct with keys(), as
// json_keys.h describes, and goes through to_json() and read_json(). Nothing here throws.
#pragma once

#include <nlohmann/json.hpp>

#include "common/base/json_keys.h"

namespace stepmortem {

using Json = nlohmann::json;

// The version of the JSON that commands print.
constexpr int kFormatVersion = 1;

// Returns null unless the text is a well-formed object, nested at most 32 deep.
Json parse_object(std::string_view text);
// Encodes the value as one line. Invalid UTF-8 is replaced.
std::string to_line(const Json& value);
// Encodes the value for a terminal, indented and in ASCII only.
std::string to_document(const Json& value);

template <typename T>
Json to_json(const T& value);

struct JsonWriter : json_keys::Writing<JsonWriter> {
  template <typename T>
  void write(std::string_view name, const T& member) {
    object[std::string(name)] = to_json(member);
  }

  Json object = Json::object();
};

template <typename T>
Json to_json(const T& value) {
  using namespace json_keys;
  if constexpr (kHasKeys<T> || kIs<T, std::map>) {
    JsonWriter writer;
    if constexpr (kHasKeys<T>) {
      writer.add_keys_of(value);
    } else {
      for (const auto& [name, member] : value) writer(name, member);
    }
    return std::move(writer.object);
  } else if constexpr (kIsList<T>) {
    Json list = Json::array();
    for (const auto& item : value) list.push_back(to_json(item));
    return list;
  } else if constexpr (kIs<T, std::variant>) {
    return std::visit([](const auto& chosen) { return Json(chosen); }, value);
  } else if constexpr (std::is_enum_v<T>) {
    return name_of(value);
  } else if constexpr (std::is_same_v<T, Duration>) {
    return value.count();
  } else {
    return value;
  }
}

struct JsonSource {
  bool is_object() const { return json.is_object(); }
  JsonSource members() const { return *this; }
  std::optional<JsonSource> member(std::string_view name) const;

  // T is bool, std::int64_t, double or std::string_view, or Json for an object.
  template <typename T>
  std::optional<T> get() const {
    if constexpr (std::is_same_v<T, std::string_view>) {
      if (json.is_string()) return json.get_ref<const std::string&>();
    } else if (std::is_same_v<T, bool>     ? json.is_boolean()
               : std::is_integral_v<T>     ? json.is_number_integer()
               : std::is_same_v<T, double> ? json.is_number()
                                           : json.is_object()) {
      return std::optional<T>(std::in_place, json.get<T>());
    }
    return std::nullopt;
  }

  // These two return false if the value is not an array, or not an object.
  template <typename Take>
  bool for_each_item(const Take& take) const {
    if (!json.is_array()) return false;
    for (const Json& item : json) take({item});
    return true;
  }
  template <typename Take>
  bool for_each_member(const Take& take) const {
    if (!json.is_object()) return false;
    for (auto item = json.begin(); item != json.end(); ++item) take(item.key(), {*item});
    return true;
  }

  const Json& json;
};

// Members that `json` lacks keep what they have in `value`, and lists are appended to.
template <typename T>
T read_json(const Json& json, T value = {}) {
  json_keys::read_value(JsonSource{json}, value);
  return value;
}

// The functions below are for objects with no fixed keys, such as what a log rule has captured. A
// key that is absent or of another type counts as missing.
template <typename T>
std::optional<T> value_at(const Json& object, const char* key) {
  const auto found = JsonSource{object}.member(key);
  return found ? json_keys::read_as<T>(*found) : std::nullopt;
}

// These two return an empty value for a missing key.
std::string text_at(const Json& object, const char* key);
std::vector<std::string> texts_at(const Json& object, const char* key);
inline auto integer_at(const Json& object, const char* key) {
  return value_at<std::int64_t>(object, key);
}
inline auto int_at(const Json& object, const char* key) {
  return value_at<int>(object, key);
}
inline auto flag_at(const Json& object, const char* key) {
  return value_at<bool>(object, key);
}
inline auto clock_at(const Json& object, const char* key) {
  return value_at<Duration>(object, key);
}
// Addresses are written as "0x7f3a...", because many JSON readers lose bits above 2^53.
std::optional<std::uint64_t> address_at(const Json& object, const char* key);

// Sets the key unless the value is missing or empty.
void put(Json& object, const char* key, const std::string& text);
template <typename T>
void put(Json& object, const char* key, const std::optional<T>& value) {
  if (value) object[key] = to_json(*value);
}

}  // namespace stepmortem
