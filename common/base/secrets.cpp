#include "common/base/secrets.h"

#include <array>

#include "common/base/text.h"

namespace stepmortem {
namespace {

// The matching is done by hand, because the plugin uses it and does not link RE2.

// A name sounds secret if one of its words ends in one of these. The second list has the words that
// prose uses too, as in "forward pass: out of memory".
constexpr std::string_view kSurelySecret[] = {
    "password",   "passwd",      "passphrase", "secret",       "secrets", "token",
    "credential", "credentials", "creds",      "jwt",          "apikey",  "cookie",
    "accesskey",  "secretkey",   "privatekey", "authorization"};
constexpr std::string_view kMaybeSecret[] = {"pass",      "pwd",       "pw",  "auth",  "sig",
                                             "signature", "sessionid", "pat", "tokens"};
// A name that ends in one of these, as TOKEN_FILE and InvalidTokenError do, has no secret value.
constexpr std::string_view kHarmlessLastWords[] = {"error", "exception", "warning", "file",
                                                   "path",  "dir",       "len",     "length",
                                                   "size",  "type",      "count"};
constexpr std::string_view kHarmlessValues[] = {"none", "null", "true", "false"};
constexpr std::string_view kTokenStarts[] = {"hf_",         "ghp_",   "gho_", "ghs_",  "ghu_",
                                             "github_pat_", "glpat-", "sk-",  "xoxb-", "xoxp-",
                                             "AKIA",        "ASIA",   "AIza", "eyJ"};
constexpr std::size_t kShortestToken = 20;
constexpr std::size_t kLongestUrl = 2048;
constexpr std::string_view kQuotesOfValues = "'\"`";

enum class Secrecy { kNone, kMaybe, kSure };

bool is_upper(char letter) {
  return letter >= 'A' && letter <= 'Z';
}

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

bool is_in_name(char letter) {
  return is_upper(letter) || is_digit(letter) || (letter >= 'a' && letter <= 'z') ||
         letter == '_' || letter == '-' || letter == '.';
}

std::vector<std::string> words_of_name(std::string_view name) {
  std::string spaced;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (at > 0 && is_upper(name[at]) && name[at - 1] >= 'a') spaced += ' ';
    spaced += contains("_-.", name.substr(at, 1)) ? ' ' : name[at];
  }
  return transformed(words(spaced), in_lower_case);
}

Secrecy secrecy_of(std::string_view name) {
  const auto parts = words_of_name(name);
  if (parts.empty() || has(kHarmlessLastWords, parts.back())) return Secrecy::kNone;
  const auto ends_in = [](const auto& list, std::string_view word) {
    word = word.substr(0, word.find_last_not_of("0123456789") + 1);
    return any_of(list, [&](auto end) { return ends_with(word, end); });
  };
  if (any_of(parts, [&](auto& part) { return ends_in(kSurelySecret, part); }))
    return Secrecy::kSure;
  // A bare "key" is usually a dictionary's, and InfiniBand's P_Key and Q_Key are no secrets.
  const std::string before = parts.size() > 1 ? parts[parts.size() - 2] : "";
  if ((parts.back() == "key" || parts.back() == "keys") && before.size() > 1)
    return has(std::array{"api", "access", "private"}, before) ? Secrecy::kSure : Secrecy::kMaybe;
  return ends_in(kMaybeSecret, parts.back()) ? Secrecy::kMaybe : Secrecy::kNone;
}

// The position of a secret in a line.
struct Secret {
  std::size_t begin = 0, end = 0;
  explicit operator bool() const { return end > begin; }
};

// Finds the secret, if there is one, that follows one name in a line.
class SecretFinder {
 public:
  SecretFinder(std::string_view line, std::size_t begin, std::size_t end)
      : line_(line), name_(line.substr(begin, end - begin)), begin_(begin), end_(end) {}

  Secret find() const {
    for (const auto slashes : {"://", ":\\/\\/"}) {
      if (is_at(end_, slashes)) return in_url(end_ + std::string_view(slashes).size(), "@");
    }
    if (equal_ignoring_case(line_.substr(end_, 9), "%3A%2F%2F")) return in_url(end_ + 9, "%40");
    if (is_known_token()) return {begin_, end_};
    if (equal_ignoring_case(name_, "bearer") && is_at(end_, " ")) return word_at(skip(end_, " "));
    if (starts_with(name_, "KEY-----") && ends_with(line_.substr(0, begin_), "PRIVATE "))
      return {begin_ + 8, line_.size()};
    if (const Secret secret = starts_with(name_, "-") ? of_option() : Secret()) return secret;
    if (const Secret secret = value_of_name()) return secret;
    if (const Secret secret = password_in_prose()) return secret;
    // Whoever knows the path of such a URL can post to it.
    if (starts_with(name_, "hooks.") && is_at(end_, "/")) return word_at(end_ + 1);
    // What is left is a password before an at sign, as in "ann:password@tcp(db)".
    const auto rest =
        is_at(end_, ":") && !is_at(end_, "::") ? text_of(word_at(end_ + 1, kLongestUrl)) : "";
    const auto sign = rest.rfind('@');
    return sign == rest.npos || contains(rest.substr(0, sign), "://")
               ? Secret()
               : Secret{end_ + 1, end_ + 1 + sign};
  }

 private:
  bool is_at(std::size_t at, std::string_view text) const {
    return at <= line_.size() && starts_with(line_.substr(at), text);
  }
  bool is_one_of(std::size_t at, std::string_view letters) const {
    return at < line_.size() && letters.find(line_[at]) != letters.npos;
  }
  std::size_t skip(std::size_t at, std::string_view letters) const {
    return std::min(line_.find_first_not_of(letters, at), line_.size());
  }
  std::string_view text_of(Secret secret) const {
    return line_.substr(secret.begin, secret.end - secret.begin);
  }

  // Returns the text from `at` up to one of `stops`, an escaped line break, or a quote that ends
  // the word.
  Secret stretch_at(std::size_t at, std::string_view stops, std::size_t limit) const {
    std::size_t end = at;
    for (; end < line_.size() && end - at < limit; ++end) {
      const bool goes_on =
          end + 1 < line_.size() && is_in_name(line_[end + 1]) && line_[end - 1] != ' ';
      if (is_one_of(end, stops) || is_at(end, "\\r") || is_at(end, "\\n") ||
          (is_one_of(end, kQuotesOfValues) && !goes_on))
        break;
    }
    return {at, end};
  }
  Secret word_at(std::size_t at, std::size_t limit = std::string_view::npos) const {
    return stretch_at(at, " \t", limit);
  }

  // Returns the text inside the quotes or brackets that open at `at`, if any do. If they never
  // close, the line was cut, and all the rest is returned.
  Secret enclosed_at(std::size_t at) const {
    if (is_at(at, "b'")) ++at;  // Python prints bytes as b'...'.
    const bool is_escaped = is_at(at, "\\");
    at = skip(at, "\\");
    if (!is_one_of(at, "'\"`([{")) return {};
    const char open = line_[at];
    const char close = open == '(' ? ')' : open == '[' ? ']' : open == '{' ? '}' : open;
    std::size_t end = at + 1;
    for (int depth = 1; end < line_.size(); ++end) {
      depth += line_[end] == close ? -1 : line_[end] == open ? 1 : 0;
      if (depth == 0) break;
      if (line_[end] == '\\' && !is_escaped) ++end;
    }
    return {at + 1, std::min(end, line_.size())};
  }

  bool is_known_token() const {
    const auto is_random = [](char letter) { return is_upper(letter) || is_digit(letter); };
    return name_.size() >= kShortestToken && any_of(name_.substr(4), is_random) &&
           any_of(kTokenStarts, [&](auto start) { return starts_with(name_, start); });
  }

  // A password may contain a slash or an at sign. But an at sign in the URL's path marks a password
  // only if a colon comes before the first slash.
  Secret in_url(std::size_t begin, std::string_view at_sign) const {
    const auto url = text_of(word_at(begin, kLongestUrl));
    const auto authority = url.substr(0, url.find('/'));
    const auto sign = (contains(authority, ":") ? url : authority).rfind(at_sign);
    if (sign != url.npos) return {begin, begin + sign};
    // If the line ends after a colon and something that is no port, it was cut inside the password.
    const auto colon = authority.find(':');
    const bool is_cut =
        begin + authority.size() == line_.size() && colon != url.npos && !starts_with(url, "[") &&
        !all_of(authority.substr(colon + 1), [](char one) { return is_digit(one) || one == '.'; });
    return is_cut ? Secret{begin, line_.size()} : Secret();
  }

  // Handles --password VALUE, '--password', 'VALUE', curl's -u ann:VALUE, and the -p of mysql and
  // sshpass.
  Secret of_option() const {
    const bool takes_p = starts_with(name_, "-p") &&
                         (contains(line_.substr(0, std::min(begin_, kLongestUrl)), "mysql") ||
                          contains(line_.substr(0, std::min(begin_, kLongestUrl)), "sshpass"));
    const bool takes_user = starts_with(name_, "-u") || ends_with(name_, "-user");
    if (takes_p && name_.size() > 2) return word_at(begin_ + 2);
    if (takes_user && is_at(end_, ":")) return word_at(end_ + 1);
    const std::size_t comma = skip(end_, "\\'\"");
    const std::size_t at = skip(is_at(comma, ",") ? comma + 1 : end_, " \t");
    if (at == end_ || is_at(at, "-") || !(takes_p || takes_user || sounds_secret(name_))) return {};
    const Secret enclosed = enclosed_at(at);
    const Secret value = enclosed ? enclosed : word_at(at);
    return !takes_user || contains(text_of(value), ":") ? value : Secret();
  }

  // Handles NAME=VALUE, NAME: VALUE, "NAME": "VALUE", ('NAME', 'VALUE') and <NAME>VALUE</NAME>.
  Secret value_of_name() const {
    const std::size_t sign = skip(end_, " \t\\'\"]");
    const bool is_pair =
        is_at(sign, ",") && is_one_of(end_, kQuotesOfValues) && is_one_of(begin_ - 2, "(");
    const bool is_tag = is_at(end_, ">") && is_one_of(begin_ - 1, "<");
    const bool is_assigned = is_at(sign, "=");
    if (!is_pair && !is_tag && !is_assigned && (!is_at(sign, ":") || is_at(sign, "::"))) return {};
    // In "/etc/token: Permission denied", the name is a file's, and an error follows it.
    if (is_one_of(begin_ - 1, "/") && !is_assigned) return {};
    const bool is_key_of_query = name_ == "key" && is_one_of(begin_ - 1, "?&");
    const Secrecy secrecy = is_key_of_query ? Secrecy::kMaybe : secrecy_of(name_);
    if (secrecy == Secrecy::kNone) return {};
    const std::size_t at = skip(sign + 1, " \t=>");
    if (const Secret enclosed = enclosed_at(at); enclosed || is_pair) return enclosed;
    if (is_tag) return stretch_at(at, "<", line_.npos);
    if (is_harmless(text_of(stretch_at(at, " \t,;)]}", kShortestToken)))) return {};
    if (is_assigned) return word_at(at);
    // An HTTP header's value may have several words, so the rest of the line is masked.
    return secrecy == Secrecy::kSure ? stretch_at(at, "", line_.npos) : Secret();
  }

  // Handles "the password is VALUE", and .netrc's "login ann password VALUE".
  Secret password_in_prose() const {
    if (!equal_ignoring_case(name_, "password") || !is_at(end_, " ")) return {};
    const std::size_t at = skip(end_, " ");
    if (is_at(at, "is ")) return word_at(skip(at + 2, " "));
    return contains(line_.substr(0, std::min(begin_, kLongestUrl)), "login ") ? word_at(at)
                                                                              : Secret();
  }

  // Values such as those in pad_token=None, max_tokens=4096 and PWD=/home/ann are kept.
  bool is_harmless(std::string_view value) const {
    const bool is_count =
        value.size() <= 6 && all_of(value, is_digit) && !contains(in_lower_case(name_), "pass");
    return is_count || has(kHarmlessValues, in_lower_case(value)) ||
           (name_ == "PWD" && starts_with(value, "/"));
  }

  const std::string_view line_, name_;
  const std::size_t begin_, end_;
};

// A private key is written in lines of 64 or 70 characters of base64.
bool is_line_of_key(std::string_view line) {
  return (line.size() == 64 || line.size() == 70) && is_alphanumeric(line, "+/=") &&
         any_of(line, is_upper) && any_of(line, is_digit) && !starts_with(line, "/") &&
         any_of(line, [](char letter) { return letter >= 'a'; });
}

void add_masked_line(std::string_view line, std::string& masked) {
  if (is_line_of_key(line)) return void(masked += "***");
  std::size_t copied = 0;
  for (std::size_t at = 0; at < line.size();) {
    if (!is_in_name(line[at])) {
      // The "n" of an escaped line break is not part of the name that follows.
      at += line.substr(at, 2) == "\\n" ? 2U : 1U;
      continue;
    }
    const std::size_t begin = at;
    while (at < line.size() && is_in_name(line[at])) ++at;
    const Secret secret = SecretFinder(line, begin, at).find();
    if (secret) masked.append(line.substr(copied, secret.begin - copied)).append("***");
    if (secret) copied = at = secret.end;
  }
  masked += line.substr(copied);
}

}  // namespace

bool sounds_secret(std::string_view name) {
  return secrecy_of(name) != Secrecy::kNone;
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
