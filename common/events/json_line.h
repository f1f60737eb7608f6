#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace stepmortem {

// Builds one JSON object in a buffer of the caller's. All of it is async-signal-safe, which no
// JSON library is. Inside an array, pass an empty key.
class JsonLine {
 public:
  JsonLine(char* buffer, std::size_t capacity);

  JsonLine& text(std::string_view key, std::string_view value);
  JsonLine& number(std::string_view key, std::int64_t value);
  JsonLine& address(std::string_view key, std::uint64_t value);
  JsonLine& flag(std::string_view key, bool value);
  // `json` is one value, already encoded.
  JsonLine& raw(std::string_view key, std::string_view json);
  // Adds the members of an encoded object.
  JsonLine& merge(std::string_view object);

  JsonLine& open_object(std::string_view key);
  JsonLine& close_object();
  JsonLine& open_array(std::string_view key);
  JsonLine& close_array();

  // Ends the object and the line. Empty if it did not fit.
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
