// The plugin's JSON writer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "common/base/json_keys.h"

namespace stepmortem {

// spell_address() writes a text such as "0x7f3a10" into `digits`, and returns a view of it.
using HexDigits = std::array<char, 18>;
std::string_view spell_address(std::uint64_t value, HexDigits& digits);

// Builds one JSON object in a buffer of the caller's. All of it is async-signal-safe, which no
// JSON library is. Inside an array, pass an empty key.
class JsonLine : public json_keys::Writing<JsonLine> {
 public:
  JsonLine(char* buffer, std::size_t capacity);

  // add_keys_of() calls this. A member may be a function, which is given this line and the key.
  template <typename T>
  void write(std::string_view key, const T& member) {
    using namespace json_keys;
    if constexpr (kIsText<T>) {
      text(key, member);
    } else if constexpr (std::is_enum_v<T>) {
      text(key, name_of(member));
    } else if constexpr (std::is_same_v<T, bool>) {
      raw(key, member ? "true" : "false");
    } else if constexpr (std::is_integral_v<T>) {
      number(key, static_cast<std::int64_t>(member));
    } else if constexpr (std::is_same_v<T, Duration>) {
      number(key, member.count());
    } else if constexpr (kIs<T, std::variant>) {
      std::visit([&](const auto& chosen) { this->write(key, chosen); }, member);
    } else if constexpr (kIs<T, std::map>) {
      open(key, "{");
      for (const auto& [name, value] : member) write(name, value);
      close("}");
    } else {
      member(*this, key);
    }
  }

  JsonLine& text(std::string_view key, std::string_view value);
  JsonLine& number(std::string_view key, std::int64_t value);
  JsonLine& address(std::string_view key, std::uint64_t value);
  // `json` is one value, already encoded.
  JsonLine& raw(std::string_view key, std::string_view json);
  // Adds the members of an encoded object.
  JsonLine& merge(std::string_view object);

  // These begin and end an object or an array.
  JsonLine& open(std::string_view key, const char* bracket);
  JsonLine& close(const char* bracket);

  // Ends the object and the line, and returns it. The result is empty if it did not fit.
  std::string_view finish();

 private:
  void begin_value(std::string_view key);
  void append(std::string_view bytes);
  void append_quoted(std::string_view value);

  char* buffer_;
  std::size_t capacity_;
  std::size_t size_ = 0;
  bool overflowed_ = false;
  bool needs_comma_ = false;
};

}  // namespace stepmortem
