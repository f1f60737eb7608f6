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

class FastMembers;

// This has the same interface as JsonSource.
struct FastSource {
  bool is_object() const { return value.is_object(); }

  FastMembers members() const;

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

// This is a hash table of an object's members. simdjson itself searches the object from its start
// for each key, and a struct asks for many keys that the object lacks.
class FastMembers {
 public:
  FastMembers() = default;
  explicit FastMembers(const FastSource& object) : object_(object) {
    object.for_each_member([this](std::string_view name, const FastSource& member) {
      const std::size_t place = place_of(name);
      if (places_[place] != 0 || count_ == members_.size()) {
        places_[place] = kShared;
        return;
      }
      members_[count_] = {name, member};
      places_[place] = ++count_;
    });
  }

  std::optional<FastSource> member(std::string_view name) const {
    const std::uint8_t number = places_[place_of(name)];
    if (number == kShared) {
      FastSource found;
      const auto error = object_.value.at_key(name).get(found.value);
      return error == simdjson::SUCCESS ? std::optional(found) : std::nullopt;
    }
    if (number == 0 || members_[number - 1].first != name) return std::nullopt;
    return members_[number - 1].second;
  }

 private:
  static constexpr std::size_t kPlaces = 256;
  static constexpr std::uint8_t kShared = 255;

  static std::size_t place_of(std::string_view name) {
    if (name.empty()) return 0;
    return (name.size() * 61 + static_cast<std::size_t>(name.front() * 7 + name.back())) % kPlaces;
  }

  FastSource object_;
  std::array<std::uint8_t, kPlaces> places_{};  // Each is a place in `members_`, from 1.
  std::array<std::pair<std::string_view, FastSource>, 24> members_;
  std::uint8_t count_ = 0;
};

inline FastMembers FastSource::members() const {
  return FastMembers(*this);
}

class FastParser {
 public:
  FastParser() {
    constexpr std::size_t kDeepestNesting = 32;
    if (parser_.allocate(1 << 16, kDeepestNesting) != simdjson::SUCCESS) throw std::bad_alloc();
  }

  // The result is valid until the next call. Text that is not a JSON object has no members.
  FastMembers parse(std::string_view text) {
    padded_.assign(text).append(simdjson::SIMDJSON_PADDING, ' ');
    FastSource parsed;
    const auto error = parser_.parse(padded_.data(), text.size(), false).get(parsed.value);
    return error == simdjson::SUCCESS ? FastMembers(parsed) : FastMembers();
  }

  // Calls `take` with each member of the object that was last parsed, and with its value as JSON.
  // Cutting the value out of the line takes a fraction of the time that writing it anew would.
  template <typename Take>
  void for_each_member_as_text(const Take& take) {
    const std::size_t size = padded_.size() - simdjson::SIMDJSON_PADDING;
    auto line = cutter_.iterate(padded_.data(), size, padded_.size());
    for (auto member : line.get_object()) {
      const std::string_view name = member.unescaped_key();
      take(name, simdjson::to_json_string(member.value()).value());
    }
  }

 private:
  simdjson::dom::parser parser_;
  simdjson::ondemand::parser cutter_;
  std::string padded_;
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
