// Functions that split, join, parse and escape text.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/ranges.h"

namespace stepmortem {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

// This is fmt::format, with the engine compiled once and not in every file that uses header-only
// fmt.
template <typename... Arguments>
std::string format(fmt::string_view pattern, const Arguments&... arguments) {
  return format_arguments(pattern, fmt::make_format_args(arguments...));
}

bool starts_with(std::string_view text, std::string_view prefix);
bool ends_with(std::string_view text, std::string_view suffix);
bool contains(std::string_view text, std::string_view part);
bool equal_ignoring_case(std::string_view left, std::string_view right);
// Whether the text has nothing but letters, digits and the given punctuation.
bool is_alphanumeric(std::string_view text, std::string_view punctuation);
std::string_view trim(std::string_view text);
std::string in_lower_case(std::string_view text);

// Empty pieces are kept, so that positions and line numbers stay right.
std::vector<std::string_view> split(std::string_view text, char separator);
// Returns the pieces between runs of white space.
std::vector<std::string_view> words(std::string_view text);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);
// Returns the text before the separator, and removes both from `text`. It is async-signal-safe.
std::string_view take_field(std::string_view& text, char separator);
// Returns the rest of the first line that starts with `label`, as in /proc/PID/status, or "".
std::string_view value_after(std::string_view text, std::string_view label);
// Passes on the whole lines of `buffer`, and removes them from it.
void take_lines(std::string& buffer, const std::function<void(std::string_view line)>& take);

// A sequence that may occur in a text, and its replacement.
using Replacement = std::pair<std::string_view, std::string_view>;
// If `text` starts with one of the sequences, this removes it and returns its replacement.
// Otherwise it removes one byte and returns that.
template <std::size_t kCount>
std::string_view take_replacement(std::string_view& text,
                                  const Replacement (&replacements)[kCount]) {
  const auto* known =
      first_of(replacements, [&](auto& one) { return starts_with(text, one.first); });
  const Replacement taken = known ? *known : Replacement{text.substr(0, 1), text.substr(0, 1)};
  text.remove_prefix(taken.first.size());
  return taken.second;
}

std::string_view base_name(std::string_view path);
std::string folder_of(std::string_view path);

// Returns two lower-case digits for each byte.
std::string to_hex(std::string_view bytes);

// Shortens a text to `limit` bytes plus "...", at the end of a word if possible.
std::string cut_at_word(std::string_view text, std::size_t limit);

// Shortens a comma-separated list to the items that fit into `limit` bytes, plus ",...".
std::string cut_list(const std::string& list, std::size_t limit);

// Replaces `word` wherever no letter or digit touches it, so also in "ann_solver" and
// "slurm-ann.out".
std::string replace_word(std::string text, std::string_view word, std::string_view replacement);

// Returns "1 node" or "2 nodes".
std::string count_of(std::size_t count, std::string_view noun);

// Escapes control characters and invalid UTF-8, so that a user's text cannot control a terminal.
std::string printable(std::string_view text);

// Returns the length of the valid UTF-8 sequence that starts `text`, or 0. It is async-signal-safe.
std::size_t utf8_length(std::string_view text);

// The whole of `text` must be the number. Base 16 allows a leading 0x. It is async-signal-safe.
template <typename Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  if (base == 16 && starts_with(text, "0x")) text.remove_prefix(2);
  Integer value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value, base);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

// A number such as "2.5" at the start of a text, and what follows it without leading blanks.
struct Quantity {
  double value = 0;
  std::string_view unit;
};
std::optional<Quantity> parse_quantity(std::string_view text);

}  // namespace stepmortem
