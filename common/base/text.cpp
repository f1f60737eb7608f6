#include "common/base/text.h"

#include <algorithm>
#include <cctype>

namespace stepmortem {
namespace {

constexpr std::string_view kWhiteSpace = " \t\r\n\v\f";

char lower_case(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

// True for C0 and C1 controls, and for the characters that reorder text on screen.
bool is_control(std::string_view character) {
  if (character.size() == 1) return character[0] < ' ' || character[0] == '\x7f';
  return (character >= "\xc2\x80" && character <= "\xc2\x9f") ||
         (starts_with(character, "\xe2\x80") && character.substr(2) >= "\xa8" &&
          character.substr(2) <= "\xae") ||
         (starts_with(character, "\xe2\x81") && character.substr(2) >= "\xa6" &&
          character.substr(2) <= "\xa9");
}

}  // namespace

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

bool starts_with(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}

bool ends_with(std::string_view text, std::string_view suffix) {
  return text.size() >= suffix.size() && text.substr(text.size() - suffix.size()) == suffix;
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool equal_ignoring_case(std::string_view left, std::string_view right) {
  return std::equal(left.begin(), left.end(), right.begin(), right.end(),
                    [](char a, char b) { return lower_case(a) == lower_case(b); });
}

std::string in_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

bool is_alphanumeric(std::string_view text, std::string_view punctuation) {
  return all_of(text, [&](char letter) {
    return std::isalnum(letter & 0xff) || punctuation.find(letter) != punctuation.npos;
  });
}

std::string_view trim(std::string_view text) {
  const auto first = text.find_first_not_of(kWhiteSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kWhiteSpace) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (;;) {
    const auto end = text.find(separator);
    pieces.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

std::vector<std::string_view> words(std::string_view text) {
  std::vector<std::string_view> found;
  for (text = trim(text); !text.empty(); text = trim(text.substr(found.back().size()))) {
    found.push_back(text.substr(0, text.find_first_of(kWhiteSpace)));
  }
  return found;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  return format("{}", fmt::join(pieces, separator));
}

std::string_view take_field(std::string_view& text, char separator) {
  const auto field = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

std::string_view value_after(std::string_view text, std::string_view label) {
  while (!text.empty()) {
    const auto line = trim(take_field(text, '\n'));
    if (starts_with(line, label)) return trim(line.substr(label.size()));
  }
  return "";
}

void take_lines(std::string& buffer, const std::function<void(std::string_view line)>& take) {
  const std::size_t whole = buffer.rfind('\n') + 1;
  for (std::string_view rest(buffer.data(), whole); !rest.empty();) take(take_field(rest, '\n'));
  buffer.erase(0, whole);
}

std::string_view base_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

std::string folder_of(std::string_view path) {
  return std::string(path.substr(0, path.rfind('/')));
}

std::string cut_at_word(std::string_view text, std::size_t limit) {
  if (text.size() <= limit) return std::string(text);
  std::size_t end = text.rfind(' ', limit);
  if (end == text.npos || end < limit / 2) end = limit;
  while (end > 0 && (text[end] & 0xc0) == 0x80) --end;  // Do not cut a UTF-8 character.
  return std::string(text.substr(0, end)) + "...";
}

std::string cut_list(const std::string& list, std::size_t limit) {
  if (list.size() <= limit) return list;
  return list.substr(0, std::min(list.rfind(',', limit), limit)) + ",...";
}

std::string replace_word(std::string text, std::string_view word, std::string_view replacement) {
  const auto is_in_a_word = [&](std::size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at]));
  };
  for (auto at = word.empty() ? text.npos : text.find(word); at != text.npos;) {
    const bool stands_alone = !is_in_a_word(at - 1) && !is_in_a_word(at + word.size());
    if (stands_alone) text.replace(at, word.size(), replacement);
    at = text.find(word, at + (stands_alone ? replacement.size() : 1));
  }
  return text;
}

std::string count_of(std::size_t count, std::string_view noun) {
  return format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const auto length = utf8_length(text);
    const auto character = text.substr(0, std::max<std::size_t>(length, 1));
    if (length == 0 || is_control(character)) {
      for (const char byte : character) safe += format("\\x{:02x}", byte & 0xff);
    } else {
      safe += character;
    }
    text.remove_prefix(character.size());
  }
  return safe;
}

std::size_t utf8_length(std::string_view text) {
  if (text.empty()) return 0;
  const auto byte = [&](std::size_t index) { return static_cast<unsigned char>(text[index]); };
  if (byte(0) < 0x80) return 1;
  if (byte(0) < 0xc2 || byte(0) > 0xf4) return 0;
  const std::size_t length = byte(0) < 0xe0 ? 2 : byte(0) < 0xf0 ? 3 : 4;
  if (text.size() < length) return 0;
  for (std::size_t index = 1; index < length; ++index) {
    if ((byte(index) & 0xc0) != 0x80) return 0;
  }
  const bool overlong = (byte(0) == 0xe0 && byte(1) < 0xa0) || (byte(0) == 0xf0 && byte(1) < 0x90);
  const bool surrogate = byte(0) == 0xed && byte(1) > 0x9f;
  const bool beyond_unicode = byte(0) == 0xf4 && byte(1) > 0x8f;
  return overlong || surrogate || beyond_unicode ? 0 : length;
}

std::optional<Quantity> parse_quantity(std::string_view text) {
  // This parses by hand, because strtod follows the locale and GCC 8 has no from_chars for doubles.
  const auto number = text.substr(0, text.find_first_not_of("0123456789."));
  const auto parts = split(number, '.');
  const auto whole = parse_integer<unsigned long long>(parts[0]);
  if (!whole || parts.size() > 2) return std::nullopt;
  auto value = static_cast<double>(*whole);
  double scale = 1;
  for (const char digit : parts.size() == 2 ? parts[1].substr(0, 9) : "") {
    value = value * 10 + (digit - '0');
    scale *= 10;
  }
  return Quantity{value / scale, trim(text.substr(number.size()))};
}

std::string to_hex(std::string_view bytes) {
  std::string hex;
  for (const char byte : bytes) hex += format("{:02x}", static_cast<unsigned char>(byte));
  return hex;
}

}  // namespace stepmortem
