// How a struct becomes JSON and back. It lists its keys once, and that list both reads and writes:
//
//   template <typename Key>
//   void keys(Key& key) {
//     key("rank", rank);                   // Written, unless it is an empty optional.
//     key.if_set("oom_kills", oom_kills);  // Written, unless it is zero, false or empty.
//   }
//
// A key that is absent or of another type leaves its member as it was, so reading never fails.
// keys() may change a member only under `if constexpr (Key::kReads)`.
//
// Callers use to_json() and read_json() of json.h. This header needs no JSON library, so that the
// plugin's JsonLine can write the same structs.
#pragma once

#include <map>
#include <set>
#include <variant>

#include "common/base/clock.h"
#include "common/base/enum_names.h"

namespace stepmortem::json_keys {

// Collects the names of a struct's keys.
struct Names {
  static constexpr bool kReads = false;
  template <typename T>
  void operator()(const char* name, const T& /*member*/) {
    all.emplace(name);
  }
  template <typename T>
  void if_set(const char* name, const T& /*member*/) {
    all.emplace(name);
  }

  std::set<std::string_view> all;
};

template <typename T, template <typename...> class Template>
inline constexpr bool kIs = false;
template <template <typename...> class Template, typename... Arguments>
inline constexpr bool kIs<Template<Arguments...>, Template> = true;
template <typename T>
inline constexpr bool kIsText = kIs<T, std::basic_string> || kIs<T, std::basic_string_view>;
template <typename T>
inline constexpr bool kIsList = kIs<T, std::vector> || kIs<T, std::set>;
template <typename T, typename = void>
inline constexpr bool kHasKeys = false;
template <typename T>
inline constexpr bool kHasKeys<T, std::void_t<decltype(&T::template keys<Names>)>> = true;

// The base of every writer. `Writer` must have write(name, member).
template <typename Writer>
struct Writing {
  static constexpr bool kReads = false;

  template <typename T>
  void operator()(std::string_view name, const T& member) {
    if constexpr (kIs<T, std::optional>) {
      if (member) (*this)(name, *member);
    } else {
      static_cast<Writer*>(this)->write(name, member);
    }
  }

  template <typename T>
  void if_set(std::string_view name, const T& member) {
    if constexpr (kIsList<T> || kIs<T, std::map>) {
      if (!member.empty()) (*this)(name, member);
    } else if (member != T()) {
      (*this)(name, member);
    }
  }

  template <typename Struct>
  void add_keys_of(const Struct& value) {
    const_cast<Struct&>(value).keys(*this);
  }
};

// `Source` wraps one value of a JSON library, as JsonSource in json.h does. Returns whether the
// value had the right type.
template <typename Source, typename T>
bool read_value(const Source& source, T& value);

template <typename Members>
struct Reading {
  static constexpr bool kReads = true;
  template <typename T>
  void operator()(std::string_view name, T& member) const {
    if (const auto found = object.member(name)) read_value(*found, member);
  }
  template <typename T>
  void if_set(std::string_view name, T& member) const {
    (*this)(name, member);
  }

  const Members& object;
};

template <typename T, typename Source>
std::optional<T> read_as(const Source& source) {
  T value{};
  if (!read_value(source, value)) return std::nullopt;
  return std::optional<T>(std::in_place, std::move(value));
}

template <typename T, typename Source>
std::optional<T> read_scalar(const Source& source) {
  if constexpr (std::is_enum_v<T>) {
    const auto name = source.template get<std::string_view>();
    return name ? parse_name<T>(*name) : std::nullopt;
  } else if constexpr (std::is_same_v<T, std::string>) {
    const auto text = source.template get<std::string_view>();
    return text ? std::optional<T>(*text) : std::nullopt;
  } else if constexpr (std::is_same_v<T, Duration>) {
    // This limit leaves room to add and subtract.
    constexpr std::int64_t kLatest = std::int64_t{1} << 60;
    const auto micros = source.template get<std::int64_t>();
    return micros >= 0 && micros <= kLatest ? std::optional<T>(*micros) : std::nullopt;
  } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    const auto number = source.template get<std::int64_t>();
    const bool fits = number && static_cast<std::int64_t>(static_cast<T>(*number)) == *number &&
                      (std::is_signed_v<T> || *number >= 0);
    return fits ? std::optional(static_cast<T>(*number)) : std::nullopt;
  } else if constexpr (kIs<T, std::variant>) {
    if (const auto number = source.template get<std::int64_t>()) return *number;
    return read_scalar<std::string>(source);
  } else {
    return source.template get<T>();
  }
}

template <typename Source, typename T>
bool read_value(const Source& source, T& value) {
  if constexpr (kHasKeys<T>) {
    const auto members = source.members();
    Reading<decltype(members)> reading{members};
    if (source.is_object()) value.keys(reading);
    return source.is_object();
  } else if constexpr (kIs<T, std::optional>) {
    if (!read_value(source, value.emplace())) value.reset();
    return value.has_value();
  } else if constexpr (kIsList<T>) {
    return source.for_each_item([&](const Source& item) {
      if (auto read = read_as<typename T::value_type>(item))
        value.insert(value.end(), std::move(*read));
    });
  } else if constexpr (kIs<T, std::map>) {
    return source.for_each_member([&](std::string_view name, const Source& item) {
      auto read = read_as<typename T::mapped_type>(item);
      // Such a map holds counters, and the difference of two must not overflow.
      if constexpr (std::is_same_v<typename T::mapped_type, std::int64_t>) {
        if (read < 0) return;
      }
      if (read) value.emplace_hint(value.end(), name, std::move(*read));
    });
  } else {
    auto read = read_scalar<T>(source);
    if (read) value = std::move(*read);
    return read.has_value();
  }
}

}  // namespace stepmortem::json_keys
