#include "common/config/line.h"

#include <algorithm>
#include <utility>

#include "common/base/text.h"

namespace stepmortem {
namespace {

constexpr Replacement kPlainForms[] = {
    {"\r\n", "\n"},   // Windows.
    {"\r", "\n"},     // Classic Mac OS.
    {"\u00a0", " "},  // No-break space.
    {"\u202f", " "},  // Narrow no-break space.
    {"\u2009", " "},  // Thin space.
    {"\u3000", " "},  // Ideographic space.
    {"\u200b", ""},   // Zero-width space.
    {"\ufeff", ""}};  // Byte-order mark; files that were joined have it in the middle too.

// Opening and closing quotes. Word processors and wikis turn straight ones into the others.
constexpr std::pair<std::string_view, std::string_view> kQuotes[] = {
    {"\"", "\""}, {"'", "'"}, {"“", "”"}, {"”", "”"}, {"„", "“"}, {"‘", "’"}, {"«", "»"}};

bool at_end(std::string_view rest) {
  return rest.empty() || rest[0] == '#';
}

// Takes a quoted text, or a word that ends at one of `stops`.
Result<std::string> take_word(std::string_view& rest, std::string_view stops) {
  for (const auto& [opening, closing] : kQuotes) {
    if (!starts_with(rest, opening)) continue;
    rest.remove_prefix(opening.size());
    const auto close = rest.find(closing);
    if (close == std::string_view::npos) return Error{"a quote is not closed"};
    std::string word(rest.substr(0, close));
    rest = trim(rest.substr(close + closing.size()));
    return word;
  }
  std::string word(rest.substr(0, rest.find_first_of(stops)));
  rest = trim(rest.substr(word.size()));
  return word;
}

// A command takes the rest of its line, unless one pair of quotes holds all of it.
std::string take_command(std::string_view& rest) {
  auto after = rest;
  const auto first = take_word(after, " \t#");
  const auto whole = std::exchange(rest, "");
  return first && at_end(after) ? *first : std::string(whole);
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
    const auto value =
        equal_ignoring_case(*key, "RemoteCommand") ? take_command(rest) : take_word(rest, " \t#");
    if (!value) return value.error();
    tokens.back().value = *value;
  }
  return tokens;
}

}  // namespace

std::string plain_text(std::string_view text) {
  const auto is_special = [](char byte) { return byte == '\r' || (byte & 0x80) != 0; };
  std::string plain;
  for (;;) {
    // Plain bytes are copied in runs, because the plugin reads the configuration at the start of
    // every step.
    const auto run = std::find_if(text.begin(), text.end(), is_special) - text.begin();
    plain += text.substr(0, static_cast<std::size_t>(run));
    text.remove_prefix(static_cast<std::size_t>(run));
    if (text.empty()) return plain;
    plain += take_replacement(text, kPlainForms);
  }
}

Result<std::vector<std::string>> split_command(std::string_view text) {
  std::vector<std::string> command;
  for (text = trim(text); !at_end(text); text = trim(text)) {
    std::string& word = command.emplace_back();
    while (!text.empty() && text[0] != ' ' && text[0] != '\t') {
      const auto* quotes =
          first_of(kQuotes, [&](auto& one) { return starts_with(text, one.first); });
      if (quotes) text.remove_prefix(quotes->first.size());
      const auto length = quotes ? text.find(quotes->second) : 1;
      if (length == text.npos) return Error{"a quote is not closed"};
      word += text.substr(0, length);
      text.remove_prefix(length + (quotes ? quotes->second.size() : 0));
    }
  }
  return command;
}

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
