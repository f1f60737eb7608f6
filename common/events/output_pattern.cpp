#include "common/events/output_pattern.h"

#include <algorithm>
#include <cstdint>
#include <filesystem>

#include "common/base/text.h"

namespace stepmortem {
namespace {

// Slurm pads only numbers, as for "%4a", and to ten digits at most.
std::string padded_to_width(std::string_view value, std::string_view width) {
  constexpr std::size_t kWidest = 10;
  if (!parse_integer<std::uint32_t>(value)) return std::string(value);
  return format("{:0>{}}", value, std::min(parse_integer<std::size_t>(width).value_or(1), kWidest));
}

}  // namespace

bool OutputFile::is_of_one_job(bool is_array_task) const {
  const auto has_letter = [&](const char* letter) { return contains(letters, letter); };
  return has_letter("j") || has_letter("J") ||
         (has_letter("A") && (has_letter("a") || !is_array_task));
}

OutputFile fill_in_pattern(std::string_view pattern, const PatternValues& values) {
  OutputFile file;
  for (auto mark = pattern.find('%'); mark != pattern.npos; mark = pattern.find('%')) {
    const auto letter =
        std::min(pattern.find_first_not_of("0123456789", mark + 1), pattern.size() - 1);
    const auto whole = pattern.substr(mark, letter - mark + 1);
    const auto value = values.find(pattern[letter]);
    file.letters += pattern[letter];
    file.path += pattern.substr(0, mark);
    if (value != values.end()) {
      file.path += padded_to_width(value->second, whole.substr(1, whole.size() - 2));
    } else {
      file.path += whole == "%%" ? "%" : whole;
    }
    pattern.remove_prefix(letter + 1);
  }
  file.path =
      (std::filesystem::path(values.at('Z')) / file.path.append(pattern)).lexically_normal();
  return file;
}

}  // namespace stepmortem
