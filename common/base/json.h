#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/clock.h"

// Reading that never throws: a key that is absent or of another type counts as missing.
namespace stepmortem {

using Json = nlohmann::json;

// The version of the JSON that commands print.
constexpr int kFormatVersion = 1;

// Null for anything but a well-formed object of modest depth.
Json parse_object(std::string_view text);
// Invalid UTF-8 is replaced.
std::string to_line(const Json& value);
// For a terminal: indented, and ASCII only.
std::string to_document(const Json& value);

// Null if missing.
const Json& member(const Json& object, const char* key);
// Empty if missing.
const Json& array_at(const Json& object, const char* key);
const Json& object_at(const Json& object, const char* key);
std::string text_at(const Json& object, const char* key);
std::vector<std::string> texts_at(const Json& object, const char* key);
std::optional<std::int64_t> integer_at(const Json& object, const char* key);
std::optional<int> int_at(const Json& object, const char* key);
std::optional<double> number_at(const Json& object, const char* key);
std::optional<bool> flag_at(const Json& object, const char* key);
// Microseconds on either clock.
std::optional<Duration> clock_at(const Json& object, const char* key);
// Addresses are written as "0x7f3a...", because many JSON readers lose bits above 2^53.
std::optional<std::uint64_t> address_at(const Json& object, const char* key);

// Missing if out of range.
std::optional<int> as_int(std::optional<std::int64_t> value);
std::optional<Duration> as_clock(std::optional<std::int64_t> value);

// Sets the key unless the value is missing or empty.
void put(Json& object, const char* key, const std::string& text);
template <typename T>
void put(Json& object, const char* key, const std::optional<T>& value) {
  if (value) object[key] = *value;
}

}  // namespace stepmortem
