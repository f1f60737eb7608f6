#include "common/base/json.h"

namespace stepmortem {
namespace {

// Copying and printing a value are recursive, so deep nesting would overflow the stack.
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

std::optional<JsonSource> JsonSource::member(std::string_view name) const {
  const auto found = json.find(std::string(name));
  return found == json.end() ? std::nullopt : std::optional(JsonSource{*found});
}

std::string text_at(const Json& object, const char* key) {
  return value_at<std::string>(object, key).value_or("");
}

std::vector<std::string> texts_at(const Json& object, const char* key) {
  return value_at<std::vector<std::string>>(object, key).value_or(std::vector<std::string>());
}

std::optional<std::uint64_t> address_at(const Json& object, const char* key) {
  return parse_integer<std::uint64_t>(text_at(object, key), 16);
}

void put(Json& object, const char* key, const std::string& text) {
  if (!text.empty()) object[key] = text;
}

}  // namespace stepmortem
