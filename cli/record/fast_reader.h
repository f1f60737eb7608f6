// Reads the structs of json_keys.h with simdjson, for the events that every node of a large job
// sends. Only the collector needs that speed. Enterprise Linux has no simdjson, so nlohmann/json is
// used there.
#pragma once

#include "common/base/json.h"

#ifdef HAVE_SIMDJSON
#include <simdjson.h>
#endif

namespace stepmortem {

#ifdef HAVE_SIMDJSON

// This has the same interface as JsonSource.
struct FastMembers {
  bool is_object() const { return value.is_object(); }

  std::size_t item_count() const {
    return value.is_array() ? value.get_array().value_unsafe().size() : 0;
  }
  FastMembers members() const { return *this; }

  std::optional<FastMembers> member(std::string_view name) const {
    FastMembers found;
    const auto error = value.at_key(name).get(found.value);
    return error == simdjson::SUCCESS ? std::optional(found) : std::nullopt;
  }

  template <typename T>
  std::optional<T> get() const {
    T got{};
    return value.get(got) == simdjson::SUCCESS ? std::optional(got) : std::nullopt;
  }

  template <typename Take>
  bool for_each_item(const Take& take) const {
    const auto array = get<simdjson::dom::array>();
    if (array)
      for (const auto item : *array) take({item});
    return array.has_value();
  }

  template <typename Take>
  bool for_each_member(const Take& take) const {
    const auto object = get<simdjson::dom::object>();
    if (object)
      for (const auto field : *object) take(field.key, {field.value});
    return object.has_value();
  }

  simdjson::dom::element value;
};

class FastParser {
 public:
  FastParser() {
    constexpr std::size_t kDeepestNesting = 32;
    if (parser_.allocate(1 << 16, kDeepestNesting) != simdjson::SUCCESS) throw std::bad_alloc();
  }

  // The result is valid until the next call. Text that is not a JSON object has no members.
  FastMembers parse(std::string_view text) {
    padded_.assign(text).append(simdjson::SIMDJSON_PADDING, ' ');
    const auto error = parser_.parse(padded_.data(), text.size(), false).get(parsed_.value);
    if (error != simdjson::SUCCESS) parsed_.value = parser_.parse("{}", 2);
    return parsed_;
  }

  // Calls `take` with each member of the object that was last parsed, and with its value as JSON.
  template <typename Take>
  void for_each_member_as_text(const Take& take) const {
    parsed_.for_each_member([&](std::string_view name, const FastMembers& member) {
      take(name, simdjson::minify(member.value));
    });
  }

 private:
  simdjson::dom::parser parser_;
  std::string padded_;
  FastMembers parsed_;
};

#else

using FastMembers = JsonSource;

class FastParser {
 public:
  FastMembers parse(std::string_view text) {
    parsed_ = parse_object(text);
    return {parsed_};
  }

  template <typename Take>
  void for_each_member_as_text(const Take& take) const {
    for (const auto& member : parsed_.items()) take(member.key(), to_line(member.value()));
  }

 private:
  Json parsed_;
};

#endif

}  // namespace stepmortem
