#include "common/logs/input/stamp.h"

#include <initializer_list>

#include "common/base/text.h"

namespace stepmortem {
namespace {

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

std::size_t number_length(std::string_view text) {
  std::size_t length = 0;
  while (length < text.size() && is_digit(text[length])) ++length;
  return length;
}

// A name may be "Jan", "janv.", a month in Cyrillic, or a number and the sign for "month".
std::size_t date_name_length(std::string_view text) {
  std::size_t length = number_length(text);
  bool is_ascii = true;
  const bool has_number = length > 0;
  for (; length < text.size() && length <= 12; ++length) {
    const int lower = text[length] | 0x20;
    if ((text[length] & 0x80) != 0) {
      is_ascii = false;
    } else if (lower < 'a' || lower > 'z') {
      break;
    }
  }
  if (length < 2 || length > (is_ascii ? 5U : 12U) || (has_number && is_ascii)) return 0;
  return length + (length < text.size() && text[length] == '.');
}

std::size_t any_shape_length(std::string_view text, std::initializer_list<std::string_view> all) {
  for (const auto shape : all) {
    if (const auto length = shape_length(text, shape)) return length;
  }
  return 0;
}

// Counts from 0. Returns npos if `name` is not among the three-letter `names`.
std::size_t index_among(std::string_view names, std::string_view name) {
  const auto found = name.size() == 3 ? names.find(name) : names.npos;
  return found != names.npos && found % 3 == 0 ? found / 3 : names.npos;
}

std::size_t weekday_length(std::string_view text) {
  const bool fits = text.size() > 4 && text[3] == ' ';
  return fits && index_among("MonTueWedThuFriSatSun", text.substr(0, 3)) != text.npos ? 4 : 0;
}

struct CalendarTime {
  long year = 0;    // It is 0 if the stamp has no year.
  long second = 0;  // This counts as if each month had 31 days, which is enough for sorting.
};

std::optional<CalendarTime> read_calendar(std::string_view stamp) {
  if (calendar_length(stamp) == 0) return std::nullopt;
  stamp.remove_prefix(weekday_length(stamp));
  const bool year_first = is_digit(stamp[0]);
  long parts[6] = {};  // They run from the year to the second.
  if (!year_first) {
    const auto month = index_among("JanFebMarAprMayJunJulAugSepOctNovDec", stamp.substr(0, 3));
    if (month == stamp.npos) return std::nullopt;
    parts[1] = static_cast<long>(month) + 1;
    const auto last_word = stamp.substr(stamp.rfind(' ') + 1);
    parts[0] = parse_integer<short>(last_word).value_or(0);
  }
  for (int index = year_first ? 0 : 2; index < 6; ++index) {
    while (!stamp.empty() && !is_digit(stamp[0])) stamp.remove_prefix(1);
    const auto digits = stamp.substr(0, number_length(stamp));
    parts[index] = parse_integer<short>(digits).value_or(0);
    stamp.remove_prefix(digits.size());
  }
  return CalendarTime{
      parts[0], (((parts[1] * 31 + parts[2]) * 24 + parts[3]) * 60 + parts[4]) * 60 + parts[5]};
}

}  // namespace

std::size_t shape_length(std::string_view text, std::string_view shape) {
  std::size_t length = 0;
  for (const char wanted : shape) {
    const std::string_view rest(text.data() + length, text.size() - length);
    std::size_t step = 0;
    switch (wanted) {
      case '#': step = number_length(rest); break;
      case '@': step = date_name_length(rest); break;
      default: step = !rest.empty() && rest[0] == (wanted == '~' ? ' ' : wanted);
    }
    if (step == 0 && wanted != '~') return 0;
    length += step;
  }
  return length;
}

std::size_t calendar_length(std::string_view text) {
  const std::size_t weekday = weekday_length(text);
  const std::size_t date_and_time =
      any_shape_length(text.substr(weekday),
                       {"@ ~# #:#:#", "#-#-#T#:#:#", "#-#-#_#:#:#", "#-#-# #:#:#", "#/#/# #:#:#"});
  if (date_and_time == 0) return 0;
  std::size_t length = weekday + date_and_time;
  length += any_shape_length(text.substr(length), {".#", ",#"});
  length += any_shape_length(text.substr(length), {"Z", "+#:#", "-#:#", "+#", "-#"});
  if (weekday == 0) return length;
  // After a weekday and a time, ctime() prints the year, and `journalctl -o short-full` the zone.
  const bool year_first = is_digit(text[weekday]);
  return length + any_shape_length(text.substr(length), {year_first ? " @" : " #"});
}

BracketedStamp bracketed_stamp(std::string_view text) {
  constexpr std::size_t kShortest = 9;  // A pid in brackets is shorter.
  constexpr std::size_t kLongest = 48;
  if (text.empty() || text[0] != '[') return {};
  const auto close = text.substr(0, kLongest).find(']');
  if (close == text.npos || close < kShortest) return {};
  const auto inside = trim(text.substr(1, close - 1));
  const auto is_all = [&](std::size_t length) { return length != 0 && length == inside.size(); };
  // A time since boot has six decimals, which tells it from a job step such as "[15.0]".
  const auto uptime = inside.substr(0, shape_length(inside, "#.#"));
  if (!uptime.empty() && uptime.size() - uptime.find('.') > 6) return {close + 1, uptime};
  if (is_all(any_shape_length(inside, {"+#.#", "<~#.#>"}))) return {close + 1, {}};
  if (is_all(calendar_length(inside)) ||
      is_all(any_shape_length(inside, {"@ @ # #:#:# #", "@ # @ #:#:# #", "@~# #:#"}))) {
    return {close + 1, inside};
  }
  return {};
}

std::optional<bool> is_earlier(std::string_view stamp, std::string_view other) {
  constexpr long kHalfYear = 6L * 31 * 24 * 3600;
  const auto left = read_calendar(stamp);
  const auto right = read_calendar(other);
  if (!left || !right) return std::nullopt;
  const bool have_years = left->year != 0 && right->year != 0;
  if (have_years && left->year != right->year) return left->year < right->year;
  if (left->second == right->second) return std::nullopt;
  const bool spans_new_year = !have_years && std::labs(left->second - right->second) > kHalfYear;
  return (left->second < right->second) != spans_new_year;
}

}  // namespace stepmortem
