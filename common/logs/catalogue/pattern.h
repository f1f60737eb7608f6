// Compiles and matches the regular expressions of log rules.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"

namespace re2 {
class RE2;
}

namespace stepmortem {

// The fields of a message are keyed by the name of the group that captured them.
using Fields = std::map<std::string, std::string, std::less<>>;

// Returns an empty text if the field is missing.
std::string_view field(const Fields& fields, std::string_view name);

struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;
};

// A pattern is an RE2 expression in which %{name} and %{name:field} stand for shared parts. A blank
// also matches the line break of a wrapped message. It is compiled when it is first used, because
// most runs need few rules or none. It is not thread-safe.
class Pattern {
 public:
  static Result<Pattern> parse(std::string_view source, const Fields& parts);

  // Compiles it, and returns the names of its groups.
  Result<std::vector<std::string>> check() const;

  // Returns the leftmost match, if that starts before `start_limit`. Its groups are added to
  // `fields`, but replace nothing there.
  std::optional<Span> find(std::string_view text, std::size_t start_limit, Fields& fields) const;

 private:
  explicit Pattern(std::string expression) : expression_(std::move(expression)) {}
  const re2::RE2& compiled() const;

  std::string expression_;
  mutable std::shared_ptr<const re2::RE2> compiled_;
};

// Returns the longest plain text that every match of `source` holds, or an empty text if there may
// be none.
std::string required_text(std::string_view source);

}  // namespace stepmortem
