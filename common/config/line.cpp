#include "common/config/line.h"

#include "common/base/text.h"

namespace stepmortem {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr std::string_view kNoBreakSpace = "\xc2\xa0";

bool at_end(std::string_view rest) {
  return rest.empty() || rest[0] == '#';
}

// Takes a quoted text, or a word that ends at one of `stops`.
Result<std::string> take_word(std::string_view& rest, std::string_view stops) {
  if (!rest.empty() && (rest[0] == '"' || rest[0] == '\'')) {
    const auto close = rest.find(rest[0], 1);
    if (close == std::string_view::npos) return Error{"a quote is not closed"};
    std::string word(rest.substr(1, close - 1));
    rest = trim(rest.substr(close + 1));
    return word;
  }
  std::string word(rest.substr(0, rest.find_first_of(stops)));
  rest = trim(rest.substr(word.size()));
  return word;
}

Result<std::vector<ConfigToken>> split_line(std::string_view rest) {
  if (rest.find('\0') != std::string_view::npos) {
    return Error{"the line holds a NUL byte; save the file as UTF-8 text"};
  }
  std::vector<ConfigToken> tokens;
  for (rest = trim(rest); !at_end(rest);) {
    const auto key = take_word(rest, " \t=#");
    if (!key) return key.error();
    tokens.push_back({*key, std::nullopt});
    if (!starts_with(rest, "=")) continue;
    if (key->empty()) return Error{"'=' has no key before it"};
    rest = trim(rest.substr(1));
    const auto value = take_word(rest, " \t#");
    if (!value) return value.error();
    tokens.back().value = *value;
  }
  return tokens;
}

// Undoes what editors and pasting from a web page do to a file.
std::string plain_text(std::string_view text) {
  if (starts_with(text, kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::string plain;
  while (!text.empty()) {
    const bool two_bytes = starts_with(text, "\r\n") || starts_with(text, kNoBreakSpace);
    plain += text[0] == '\r' ? '\n' : two_bytes ? ' ' : text[0];
    text.remove_prefix(two_bytes ? 2 : 1);
  }
  return plain;
}

}  // namespace

Result<std::vector<ConfigLine>> split_config(std::string_view text, const std::string& file) {
  const std::string plain = plain_text(text);
  std::vector<ConfigLine> lines;
  int number = 0;
  for (const auto line : split(plain, '\n')) {
    ++number;
    auto tokens = split_line(line);
    if (!tokens) return Error{format("{}:{}: {}", file, number, tokens.error().message)};
    if (!tokens->empty()) lines.push_back({number, std::move(*tokens)});
  }
  return lines;
}

}  // namespace stepmortem
