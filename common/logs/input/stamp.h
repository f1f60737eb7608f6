// Recognises time stamps. They are kept as they were printed, because most lack the year or the
// zone.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace stepmortem {

// Returns the length of the start of `text` that has this shape, or 0. In a shape, '#' is a number,
// '@' is the name of a month or day in any language, and '~' is an optional blank. Every other
// character stands for itself.
std::size_t shape_length(std::string_view text, std::string_view shape);

// Returns the length of the date and time that start `text`, or 0.
std::size_t calendar_length(std::string_view text);

struct BracketedStamp {
  std::size_t length = 0;  // It is 0 if there is no stamp.
  std::string_view time;   // It is empty if the stamp only gives the time since the line before.
};
BracketedStamp bracketed_stamp(std::string_view text);

// Returns nothing if the stamps cannot be compared, as with times since boot.
std::optional<bool> is_earlier(std::string_view stamp, std::string_view other);

}  // namespace stepmortem
