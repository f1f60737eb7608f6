#include "common/base/json.h"

#include <climits>

#include "common/base/text.h"

namespace stepmortem {
namespace {

// Copying and printing a value recurse, so depth is stack.
bool nests_too_deep(std::string_view text) {
  constexpr int kMaxDepth = 32;
  int depth = 0;
  bool in_string = false;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const char letter = text[index];
    if (letter == '"') in_string = !in_string;
    if (in_string) {
      if (letter == '\\') ++index;
    } else if (letter == '[' || letter == '{') {
      if (++depth > kMaxDepth) return true;
    } else if (letter == ']' || letter == '}') {
      --depth;
    }
  }
  return false;
}

}  // namespace

Json parse_object(std::string_view text) {
  if (nests_too_deep(text)) return nullptr;
  Json value = Json::parse(text.data(), text.data() + text.size(), nullptr, false);
  if (!value.is_object()) return nullptr;
  return value;
}

std::string to_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string to_document(const Json& value) {
  return value.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

const Json& member(const Json& object, const char* key) {
  static const Json missing;
  const auto found = object.find(key);
  return found == object.end() ? missing : *found;
}

const Json& array_at(const Json& object, const char* key) {
  static const Json empty = Json::array();
  const Json& value = member(object, key);
  return value.is_array() ? value : empty;
}

const Json& object_at(const Json& object, const char* key) {
  static const Json empty = Json::object();
  const Json& value = member(object, key);
  return value.is_object() ? value : empty;
}

std::string text_at(const Json& object, const char* key) {
  const Json& value = member(object, key);
  return value.is_string() ? value.get<std::string>() : "";
}

std::vector<std::string> texts_at(const Json& object, const char* key) {
  std::vector<std::string> texts;
  for (const auto& value : array_at(object, key)) {
    if (value.is_string()) texts.push_back(value.get<std::string>());
  }
  return texts;
}

std::optional<std::int64_t> integer_at(const Json& object, const char* key) {
  const Json& value = member(object, key);
  if (!value.is_number_integer()) return std::nullopt;
  return value.get<std::int64_t>();
}

std::optional<int> as_int(std::optional<std::int64_t> value) {
  if (!value || *value < INT_MIN || *value > INT_MAX) return std::nullopt;
  return static_cast<int>(*value);
}

std::optional<double> number_at(const Json& object, const char* key) {
  const Json& value = member(object, key);
  if (!value.is_number()) return std::nullopt;
  return value.get<double>();
}

std::optional<bool> flag_at(const Json& object, const char* key) {
  const Json& value = member(object, key);
  if (!value.is_boolean()) return std::nullopt;
  return value.get<bool>();
}

std::optional<Duration> as_clock(std::optional<std::int64_t> value) {
  constexpr std::int64_t kLimit = std::int64_t{1} << 60;  // Leaves room to add and subtract.
  if (!value || *value < 0 || *value > kLimit) return std::nullopt;
  return Duration(*value);
}

std::optional<std::uint64_t> address_at(const Json& object, const char* key) {
  return parse_integer<std::uint64_t>(text_at(object, key), 16);
}

void put(Json& object, const char* key, const std::string& text) {
  if (!text.empty()) object[key] = text;
}

std::optional<int> int_at(const Json& object, const char* key) {
  return as_int(integer_at(object, key));
}

std::optional<Duration> clock_at(const Json& object, const char* key) {
  return as_clock(integer_at(object, key));
}

}  // namespace stepmortem
