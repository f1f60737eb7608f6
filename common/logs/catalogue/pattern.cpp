#include "common/logs/catalogue/pattern.h"

#include <re2/re2.h>

#include <algorithm>
#include <cctype>

#include "common/base/text.h"

namespace stepmortem {
namespace {

constexpr int kMaxPartDepth = 8;
constexpr std::size_t kMaxExpressionBytes = 16384;
constexpr std::size_t kMaxFieldBytes = 400;
constexpr std::int64_t kMaxPatternMemory = std::int64_t{512} << 10;

std::size_t length_through(std::string_view text, char last) {
  return std::min(text.find(last), text.size() - 1) + 1;
}

std::size_t class_length(std::string_view text) {
  std::size_t index = starts_with(text, "[^") ? 2 : 1;
  for (bool first = true; index < text.size(); ++index, first = false) {
    if (text[index] == ']' && !first) return index + 1;
    if (text[index] == '\\') {
      ++index;
    } else if (starts_with(text.substr(index), "[:")) {
      index += length_through(text.substr(index), ']') - 1;
    }
  }
  return text.size();
}

// A token is one escape, class, count, shared part or character.
std::string_view first_token(std::string_view text) {
  switch (text[0]) {
    case '\\': return text.substr(0, 2);
    case '[': return text.substr(0, class_length(text));
    case '{': return text.substr(0, length_through(text, '}'));
    case '%': return text.substr(0, starts_with(text, "%{") ? length_through(text, '}') : 1);
    case ' ': return text.substr(0, text.find_first_not_of(' '));
    default: return text.substr(0, 1);
  }
}

Result<void> expand(std::string_view source, const Fields& parts, int depth, std::string& out) {
  if (depth > kMaxPartDepth) return Error{"a part is defined by itself"};
  if (out.size() > kMaxExpressionBytes) return Error{"the pattern is too long"};
  while (!source.empty()) {
    const auto token = first_token(source);
    source.remove_prefix(token.size());
    if (!starts_with(token, "%{")) {
      out += token[0] == ' ' ? "\\s" : token;
      continue;
    }
    const auto names = split(token.substr(2, token.size() - 3), ':');
    const auto part = parts.find(names[0]);
    if (part == parts.end() || token.back() != '}') {
      return Error{format("{} is not defined under [parts]", token)};
    }
    out += names.size() > 1 ? "(?P<" + std::string(names[1]) + ">" : "(?:";
    if (auto done = expand(part->second, parts, depth + 1, out); !done) return done;
    out += ')';
  }
  return {};
}

std::optional<char> plain_character(std::string_view token) {
  if (token[0] == ' ') return ' ';
  if (token[0] == '\\' && token.size() == 2 && std::ispunct(token[1] & 0xff)) return token[1];
  if (token.size() == 1 && !contains("\\.^$|()?*+[{", token)) return token[0];
  return std::nullopt;
}

}  // namespace

std::string_view field(const Fields& fields, std::string_view name) {
  const auto found = fields.find(name);
  return found == fields.end() ? std::string_view() : found->second;
}

Result<Pattern> Pattern::parse(std::string_view source, const Fields& parts) {
  std::string expression = "(?m)";
  if (const auto done = expand(source, parts, 0, expression); !done) return done.error();
  return Pattern(std::move(expression));
}

const RE2& Pattern::compiled() const {
  if (!compiled_) {
    RE2::Options options(RE2::Latin1);  // Logs are bytes, and need not be valid UTF-8.
    options.set_log_errors(false);
    options.set_max_mem(kMaxPatternMemory);
    compiled_ = std::make_shared<const RE2>(expression_, options);
  }
  return *compiled_;
}

Result<std::vector<std::string>> Pattern::check() const {
  if (!compiled().ok()) return Error{compiled().error()};
  std::vector<std::string> names;
  for (const auto& group : compiled().CapturingGroupNames()) names.push_back(group.second);
  return names;
}

std::optional<Span> Pattern::find(std::string_view text, std::size_t start_limit,
                                  Fields& fields) const {
  const RE2& expression = compiled();
  if (!expression.ok()) return std::nullopt;
  const int count = expression.NumberOfCapturingGroups() + 1;
  std::vector<re2::StringPiece> groups(static_cast<std::size_t>(count));
  if (!expression.Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, groups.data(),
                        count)) {
    return std::nullopt;
  }
  const auto begin = static_cast<std::size_t>(groups[0].data() - text.data());
  if (begin >= start_limit || groups[0].empty()) return std::nullopt;
  for (const auto& [index, name] : expression.CapturingGroupNames()) {
    const auto& group = groups[static_cast<std::size_t>(index)];
    std::string value(trim({group.data(), group.size()}).substr(0, kMaxFieldBytes));
    std::replace(value.begin(), value.end(), '\n', ' ');
    if (!value.empty()) fields.emplace(name, std::move(value));
  }
  return Span{begin, begin + groups[0].size()};
}

std::string required_text(std::string_view source) {
  for (const char* unsupported : {"(?i", "\\Q", "\\x", "\\p", "\\P", "\\0", "\\1"}) {
    if (contains(source, unsupported)) return "";
  }
  std::string longest;
  std::string run;
  int depth = 0;
  while (!source.empty()) {
    const auto token = first_token(source);
    source.remove_prefix(token.size());
    if (token == "|" && depth == 0) return "";
    depth += (token == "(") - (token == ")");
    const bool may_be_absent = !source.empty() && contains("?*{", source.substr(0, 1));
    const auto plain = plain_character(token);
    if (plain && depth == 0 && !may_be_absent) {
      run += *plain;
      if (run.size() > longest.size()) longest = run;
    } else {
      run.clear();
    }
  }
  return longest;
}

}  // namespace stepmortem
