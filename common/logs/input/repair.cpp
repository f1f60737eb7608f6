#include "common/logs/input/repair.h"

#include <utility>

#include "common/base/text.h"

namespace stepmortem {
namespace {

using Replacement = std::pair<std::string_view, std::string_view>;

constexpr Replacement kTypography[] = {
    {"\xc2\xa0", " "},      {"\xef\xbb\xbf", ""},  {"\xe2\x80\x8b", ""},
    {"\xe2\x80\x98", "'"},  {"\xe2\x80\x99", "'"}, {"\xe2\x80\x9c", "\""},
    {"\xe2\x80\x9d", "\""}, {"\xe2\x80\x93", "-"}, {"\xe2\x88\x92", "-"}};

constexpr Replacement kSyslogEscapes[] = {
    {"#012", "\n"}, {"#011", " "}, {"#015", ""}, {"#000", ""}};

// Takes from `text` one character, or what stands for one.
template <std::size_t kCount>
std::string_view take_replaced(std::string_view& text, const Replacement (&table)[kCount]) {
  Replacement taken{text.substr(0, 1), text.substr(0, 1)};
  for (const auto& replacement : table) {
    if (starts_with(text, replacement.first)) taken = replacement;
  }
  text.remove_prefix(taken.first.size());
  return taken.second;
}

}  // namespace

std::string squeeze_blanks(std::string_view text) {
  std::string squeezed(text.size(), ' ');
  char* const start = squeezed.data();
  char* end = start;
  bool after_blank = true;
  while (!text.empty()) {
    char letter = text[0];
    if ((letter & 0x80) == 0) {
      text.remove_prefix(1);
    } else if (const auto replaced = take_replaced(text, kTypography); !replaced.empty()) {
      letter = replaced[0];
    } else {
      continue;
    }
    const bool is_blank = static_cast<unsigned char>(letter) <= ' ';
    *end = is_blank ? ' ' : letter;
    end += !(is_blank && after_blank);
    after_blank = is_blank;
  }
  squeezed.resize(static_cast<std::size_t>(end - start) - (after_blank && end != start));
  return squeezed;
}

std::string undo_syslog_escapes(std::string_view text) {
  std::string restored;
  while (!text.empty()) {
    const auto colour_end =
        starts_with(text, "#033[") ? text.find_first_not_of("0123456789;", 5) : text.npos;
    if (colour_end != text.npos) {
      text.remove_prefix(colour_end + 1);
    } else {
      restored += take_replaced(text, kSyslogEscapes);
    }
  }
  return restored;
}

bool ends_in_soft_break(std::string_view line) {
  constexpr std::size_t kShortest = 20;  // Not the frame of a banner.
  constexpr std::size_t kLongest = 84;   // The standard's 76, and some quoting.
  return line.size() >= kShortest && line.size() <= kLongest && line.back() == '=' &&
         !ends_with(line, "==");
}

std::optional<std::string> decode_quoted_printable(std::string_view line) {
  std::string decoded;
  for (auto equals = line.find('='); equals != line.npos; equals = line.find('=')) {
    const auto digits = line.substr(equals + 1, 2);
    if (digits.size() < 2 || digits.find_first_not_of("0123456789ABCDEF") != digits.npos) {
      return std::nullopt;
    }
    decoded += line.substr(0, equals);
    decoded += static_cast<char>(parse_integer<int>(digits, 16).value_or(' '));
    line.remove_prefix(equals + 3);
  }
  return decoded.append(line);
}

}  // namespace stepmortem
