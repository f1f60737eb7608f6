#include "common/base/hostlist.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "common/base/ranges.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMaxDigits = 9;
constexpr std::string_view kHostSeparators = ", \t";  // Slurm's hostlist_create() splits at these.

struct NumberRange {
  unsigned first = 0;
  unsigned last = 0;
  std::size_t width = 0;
};

// A piece of a pattern: literal text, followed by one number from `ranges` if there are any.
struct HostPart {
  std::string_view text;
  std::vector<NumberRange> ranges;
};

using HostPattern = std::vector<HostPart>;

Result<std::vector<NumberRange>> parse_ranges(std::string_view text) {
  std::vector<NumberRange> ranges;
  for (const auto piece : split(text, ',')) {
    const auto ends = split(piece, '-');
    const auto first = parse_integer<unsigned>(ends.front());
    const auto last = parse_integer<unsigned>(ends.back());
    if (!first || !last || ends.size() > 2 || *first > *last) {
      return Error{format("'{}' is not a number or a rising range", piece)};
    }
    ranges.push_back({*first, *last, ends.front().size()});
  }
  return ranges;
}

Result<std::vector<HostPattern>> parse_hostlist(std::string_view list) {
  std::vector<HostPattern> patterns(1);
  while (!list.empty()) {
    const auto stop = list.find_first_of("[], \t");
    patterns.back().push_back({list.substr(0, stop), {}});
    if (stop == std::string_view::npos) break;
    if (contains(kHostSeparators, list.substr(stop, 1))) {
      patterns.emplace_back();
      list.remove_prefix(stop + 1);
      continue;
    }
    const auto close = list.find(']');
    if (close == stop || close == std::string_view::npos) return Error{"its brackets do not pair"};
    auto ranges = parse_ranges(list.substr(stop + 1, close - stop - 1));
    if (!ranges) return ranges.error();
    patterns.back().back().ranges = std::move(*ranges);
    list.remove_prefix(close + 1);
  }
  return patterns;
}

bool in_ranges(const std::vector<NumberRange>& ranges, std::string_view digits) {
  const auto number = parse_integer<unsigned>(digits);
  return any_of(ranges, [&](const NumberRange& range) {
    return number >= range.first && number <= range.last &&
           format("{:0{}}", *number, range.width) == digits;
  });
}

bool matches(const HostPattern& pattern, std::size_t index, std::string_view host) {
  if (index == pattern.size()) return host.empty();
  const HostPart& part = pattern[index];
  if (!starts_with(host, part.text)) return false;
  host.remove_prefix(part.text.size());
  if (part.ranges.empty()) return matches(pattern, index + 1, host);
  for (std::size_t length = 1; length <= host.size() && length <= kMaxDigits; ++length) {
    if (in_ranges(part.ranges, host.substr(0, length)) &&
        matches(pattern, index + 1, host.substr(length))) {
      return true;
    }
  }
  return false;
}

bool fits_host_name(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || contains("-_.+@", {&letter, 1});
}

Error misplaced_character(std::string_view from) {
  const auto character = from.substr(0, std::max<std::size_t>(utf8_length(from), 1));
  // The bytes are shown too, since the character may be invisible or look like a hyphen.
  const auto bytes = character.size() > 1 ? format(" (bytes {})", to_hex(character)) : "";
  return {format("'{}'{} cannot be part of a node's name; write a list such as login1,cn[01-64]",
                 character, bytes)};
}

}  // namespace

Result<void> check_hostlist(std::string_view list) {
  if (list.find_first_not_of(kHostSeparators) == list.npos) return Error{"it names no node"};
  const auto patterns = parse_hostlist(list);
  if (!patterns) return patterns.error();
  for (const auto& pattern : *patterns) {
    for (const auto& part : pattern) {
      for (auto rest = part.text; !rest.empty(); rest.remove_prefix(1)) {
        if (!fits_host_name(rest[0])) return misplaced_character(rest);
      }
    }
  }
  return {};
}

Result<bool> hostlist_contains(std::string_view list, std::string_view host) {
  const auto patterns = parse_hostlist(list);
  if (!patterns) return patterns.error();
  return any_of(*patterns, [&](const HostPattern& pattern) { return matches(pattern, 0, host); });
}

std::uint64_t count_hosts(std::string_view list) {
  constexpr std::uint64_t kTooMany = kMostHostsInAList + 1;
  std::uint64_t total = 0;
  for (const auto& pattern : parse_hostlist(list).value_or({})) {
    std::uint64_t product = pattern.empty() ? 0 : 1;
    for (const auto& part : pattern) {
      std::uint64_t numbers = part.ranges.empty() ? 1 : 0;
      for (const auto& range : part.ranges) numbers += std::uint64_t{range.last} - range.first + 1;
      product = std::min(product * std::min(numbers, kTooMany), kTooMany);
    }
    total = std::min(total + product, kTooMany);
  }
  return total;
}

std::set<std::string> expand_hostlist(std::string_view list) {
  if (count_hosts(list) > kMostHostsInAList) return {};
  constexpr std::size_t kLongestName = 255;
  std::set<std::string> hosts;
  for (const auto& pattern : parse_hostlist(list).value_or({})) {
    std::vector<std::string> names = {""};
    for (const auto& part : pattern) {
      std::vector<std::string> longer;
      for (auto& name : names) {
        if (name.append(part.text).size() > kLongestName) return {};
        if (part.ranges.empty()) longer.push_back(name);
        for (const auto& range : part.ranges) {
          for (std::uint64_t number = range.first; number <= range.last; ++number) {
            if (range.width > kMaxDigits) return {};
            longer.push_back(format("{}{:0{}}", name, number, range.width));
          }
        }
      }
      names = std::move(longer);
    }
    hosts.insert(names.begin(), names.end());
  }
  hosts.erase("");
  return hosts;
}

std::string compress_numbers(const std::set<long>& numbers, int width) {
  std::vector<std::string> ranges;
  for (auto next = numbers.begin(); next != numbers.end();) {
    const long first = *next;
    long last = first;
    while (++next != numbers.end() && *next - 1 == last) ++last;
    ranges.push_back(first == last ? format("{:0{}}", first, width)
                                   : format("{:0{}}-{:0{}}", first, width, last, width));
  }
  return join(ranges, ",");
}

std::set<long> expand_numbers(std::string_view list) {
  std::set<long> numbers;
  for (const auto& name : expand_hostlist(format("n[{}]", list)))
    numbers.insert(parse_integer<long>(name.substr(1)).value_or(0));
  return numbers;
}

std::string compress_hostlist(const std::set<std::string>& hosts) {
  // The key is the prefix and the padded width. n09 is sorted before n10, so n10 can join its
  // group.
  std::map<std::pair<std::string, int>, std::set<long>> groups;
  std::vector<std::string> pieces;
  for (const auto& host : hosts) {
    const auto digits_at = host.find_last_not_of("0123456789") + 1;
    const auto digits = std::string_view(host).substr(digits_at);
    if (digits.empty() || digits.size() > kMaxDigits) {
      pieces.push_back(host);
      continue;
    }
    std::pair key(host.substr(0, digits_at), static_cast<int>(digits.size()));
    const bool padded = digits.size() > 1 && digits[0] == '0';
    if (!padded && groups.count(key) == 0) key.second = 0;
    groups[key].insert(*parse_integer<long>(digits));
  }
  for (const auto& [key, numbers] : groups) {
    const auto ranges = compress_numbers(numbers, key.second);
    pieces.push_back(numbers.size() == 1 ? key.first + ranges
                                         : format("{}[{}]", key.first, ranges));
  }
  return join(pieces, ",");
}

}  // namespace stepmortem
