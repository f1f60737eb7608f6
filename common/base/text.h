// Taking text apart and putting it together.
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

// fmt::format, with the engine compiled once instead of in every file that uses header-only fmt.
template <typename... Arguments>
std::string format(fmt::string_view pattern, const Arguments&... arguments) {
  return format_arguments(pattern, fmt::make_format_args(arguments...));
}

bool starts_with(std::string_view text, std::string_view prefix);
bool ends_with(std::string_view text, std::string_view suffix);
bool contains(std::string_view text, std::string_view part);
bool equal_ignoring_case(std::string_view left, std::string_view right);
std::string_view trim(std::string_view text);
std::string in_lower_case(std::string_view text);

// Keeps empty pieces, so that positions and line numbers hold.
std::vector<std::string_view> split(std::string_view text, char separator);
// The pieces between runs of white space.
std::vector<std::string_view> words(std::string_view text);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);
// Takes from `text` what comes before the separator, and that too. Async-signal-safe.
std::string_view take_field(std::string_view& text, char separator);
// The rest of the first line that starts with `label`, as in /proc/PID/status. Empty if none does.
std::string_view value_after(std::string_view text, std::string_view label);
// Passes on the whole lines of `buffer`, and removes them from it.
void take_lines(std::string& buffer, const std::function<void(std::string_view line)>& take);

// What may stand in a text, and what was meant by it.
using Spelling = std::pair<std::string_view, std::string_view>;
// Takes from `text` the first of these that starts it, or else one byte, and returns the meaning.
template <std::size_t kCount>
std::string_view take_spelling(std::string_view& text, const Spelling (&spellings)[kCount]) {
  const auto* known = first_of(spellings, [&](auto& one) { return starts_with(text, one.first); });
  const Spelling taken = known ? *known : Spelling{text.substr(0, 1), text.substr(0, 1)};
  text.remove_prefix(taken.first.size());
  return taken.second;
}

std::string_view base_name(std::string_view path);
std::string folder_of(std::string_view path);

// Two lower-case digits for each byte.
std::string to_hex(std::string_view bytes);

// At most `limit` bytes and "...", ending with a whole word where there is one.
std::string cut_at_word(std::string_view text, std::size_t limit);

// Of a list with commas: the items that fit into `limit` bytes, and ",...".
std::string cut_list(const std::string& list, std::size_t limit);

// Wherever no letter or digit touches `word`, so also in "ann_solver" and "slurm-ann.out".
std::string replace_word(std::string text, std::string_view word, std::string_view replacement);

// "1 node", "2 nodes".
std::string count_of(std::size_t count, std::string_view noun);

// Escapes control characters and invalid UTF-8, so that foreign text cannot drive a terminal.
std::string printable(std::string_view text);

// The length of the valid UTF-8 sequence that starts `text`, or 0. Async-signal-safe.
std::size_t utf8_length(std::string_view text);

// The whole of `text` must be the number. Base 16 allows a leading 0x. Async-signal-safe.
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
