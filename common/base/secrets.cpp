#include "common/base/secrets.h"

#include "common/base/text.h"

namespace stepmortem {
namespace {

// The plugin uses this too, and has no library of regular expressions.
constexpr std::string_view kSecretAnywhere[] = {
    "password",   "passwd",      "passphrase", "secret",        "token",
    "credential", "credentials", "apikey",     "authorization", "cookie"};
constexpr std::string_view kSecretAtTheEnd[] = {"pass", "pwd",       "pw",        "auth",
                                                "sig",  "signature", "sessionid", "pat"};
// TOKEN_FILE and InvalidTokenError are followed by no secret.
constexpr std::string_view kHarmlessAtTheEnd[] = {"error", "exception", "warning", "file", "path",
                                                  "dir",   "id",        "ids",     "len",  "length",
                                                  "size",  "type",      "count"};
// As in "Authorization: Bearer".
constexpr std::string_view kSchemes[] = {"bearer", "basic",     "token",
                                         "digest", "negotiate", "apikey"};
constexpr std::string_view kTokenStarts[] = {"hf_",         "ghp_",   "gho_", "ghs_",  "ghu_",
                                             "github_pat_", "glpat-", "sk-",  "xoxb-", "xoxp-",
                                             "AKIA",        "ASIA",   "AIza", "eyJ"};
constexpr std::size_t kShortestToken = 20;
constexpr std::string_view kQuotesOfValues = "'\"`";

bool is_upper(char letter) {
  return letter >= 'A' && letter <= 'Z';
}

bool is_in_name(char letter) {
  return is_upper(letter) || (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') ||
         letter == '_' || letter == '-' || letter == '.';
}

std::vector<std::string> words_of_name(std::string_view name) {
  std::string spaced;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (at > 0 && is_upper(name[at]) && name[at - 1] >= 'a') spaced += ' ';
    spaced += contains("_-.0123456789", name.substr(at, 1)) ? ' ' : name[at];
  }
  return transformed(words(spaced), in_lower_case);
}

// Where one lies in a line.
struct Secret {
  std::size_t begin = 0, end = 0;
  explicit operator bool() const { return end > begin; }
};

std::size_t skip(std::string_view line, std::size_t at, std::string_view these) {
  return std::min(line.find_first_not_of(these, at), line.size());
}

std::size_t end_of_word(std::string_view line, std::size_t at) {
  return std::min(line.find_first_of(" \t'\"`", at), line.size());
}

// A quoted value may hold blanks.
Secret value_at(std::string_view line, std::size_t at) {
  if (starts_with(line.substr(at), "b'")) ++at;  // Python's bytes.
  at = skip(line, at, "\\");
  if (at == line.size() || !contains(kQuotesOfValues, line.substr(at, 1))) {
    const std::size_t end = end_of_word(line, at);
    const bool is_scheme = has(kSchemes, in_lower_case(line.substr(at, end - at)));
    const std::size_t next = skip(line, end, " ");
    if (is_scheme && next > end) return {next, end_of_word(line, next)};
    // A quote that more text follows is a part of the value.
    return {at, end + 1 < line.size() && line[end] > ' ' && is_in_name(line[end + 1])
                    ? end_of_word(line, end + 1)
                    : end};
  }
  std::size_t end = at + 1;
  while (end < line.size() && line[end] != line[at])
    end += line[end] == '\\' && line[at - 1] != '\\' ? 2U : 1U;
  return {at + 1, std::min(end, line.size())};
}

// NAME=VALUE, NAME: VALUE, "NAME": "VALUE", --NAME VALUE or '--NAME', 'VALUE'.
Secret find_value(std::string_view line, std::string_view name, std::size_t at) {
  const std::size_t sign = skip(line, at, " \t\\'\"]");
  const auto rest = line.substr(sign);
  if ((starts_with(rest, "=") || starts_with(rest, ":")) && !starts_with(rest, "::"))
    return value_at(line, skip(line, sign + 1, " \t=>"));
  if (!starts_with(name, "-") || sign == at) return {};
  const std::size_t value = skip(line, starts_with(rest, ",") ? sign + 1 : at, " \t");
  return starts_with(line.substr(value), "-") ? Secret() : value_at(line, value);
}

// A password may hold a slash or an at sign, but a path with an at sign is none.
Secret find_in_url(std::string_view line, std::size_t at) {
  const std::size_t begin = at + 3;
  const auto url = line.substr(begin, end_of_word(line, begin) - begin);
  const auto authority = url.substr(0, url.find('/'));
  const auto colon = authority.find(':');
  const bool has_port =
      colon != url.npos && parse_integer<std::uint16_t>(authority.substr(colon + 1));
  const bool goes_on = !contains(authority, "@") && colon != url.npos && !has_port;
  const auto sign = (goes_on ? url : authority).rfind('@');
  return sign == url.npos ? Secret() : Secret{begin, begin + sign};
}

Secret find_secret(std::string_view line, std::size_t begin, std::size_t end) {
  const auto name = line.substr(begin, end - begin);
  const auto rest = line.substr(end);
  if (starts_with(rest, "://")) return find_in_url(line, end);
  const auto starts_name = [&](std::string_view start) { return starts_with(name, start); };
  const bool is_random =
      std::any_of(name.begin() + std::min<std::size_t>(name.size(), 4), name.end(),
                  [](char letter) { return is_upper(letter) || (letter >= '0' && letter <= '9'); });
  if (name.size() >= kShortestToken && is_random && any_of(kTokenStarts, starts_name))
    return {begin, end};
  if (equal_ignoring_case(name, "bearer") && starts_with(rest, " "))
    return value_at(line, skip(line, end, " "));
  if (starts_with(name, "KEY-----") && ends_with(line.substr(0, begin), "PRIVATE "))
    return {begin + 8, line.size()};
  // As in "curl -u ann:password".
  const bool names_user = name == "-u" || name == "--user";
  if (!names_user && !starts_with(name, "-") && !contains(rest.substr(0, 4), "=") &&
      !contains(rest.substr(0, 4), ":"))
    return {};
  if (!names_user && !sounds_secret(name)) return {};
  const Secret value = find_value(line, name, end);
  return !names_user || contains(line.substr(value.begin, value.end - value.begin), ":") ? value
                                                                                         : Secret();
}

void add_masked_line(std::string_view line, std::string& masked) {
  std::size_t copied = 0;
  for (std::size_t at = 0; at < line.size();) {
    const std::size_t begin = at;
    while (at < line.size() && is_in_name(line[at])) ++at;
    const Secret secret = at > begin ? find_secret(line, begin, at) : Secret();
    if (secret) masked.append(line.substr(copied, secret.begin - copied)).append("***");
    if (secret) copied = at = secret.end;
    if (at == begin) ++at;
  }
  masked += line.substr(copied);
}

}  // namespace

bool sounds_secret(std::string_view name) {
  auto parts = words_of_name(name);
  if (parts.empty() || name == "PWD" || has(kHarmlessAtTheEnd, parts.back())) return false;
  // A bare "key" is a dictionary's, and P_Key and Q_Key are no secrets.
  if (parts.back() == "key" && parts.size() > 1 && parts[parts.size() - 2].size() > 1) return true;
  return has(kSecretAtTheEnd, parts.back()) || any_of(parts, [](const std::string& part) {
           return any_of(kSecretAnywhere, [&](auto word) { return ends_with(part, word); });
         });
}

std::string mask_secrets(std::string_view text) {
  std::string masked;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    add_masked_line(text.substr(0, end), masked);
    masked += text.substr(end, 1);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return masked;
}

}  // namespace stepmortem
