#include "cli/slurm/slurm_time.h"

#include <ctime>

#include "common/base/text.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

std::optional<Duration> parse_offset(std::string_view text) {
  constexpr std::pair<std::string_view, Duration> kUnits[] = {
      {"seconds", 1s}, {"minutes", 1min}, {"hours", 1h}, {"days", 24h}, {"weeks", 168h}};
  if (text.empty()) return Duration();
  const auto amount = parse_quantity(text.substr(1));
  if (!amount || !contains("+-", text.substr(0, 1))) return std::nullopt;
  for (const auto& [name, unit] : kUnits) {
    if (!equal_ignoring_case(name.substr(0, amount->unit.size()), amount->unit)) continue;
    const auto offset = unit * amount->value;
    if (offset > 100 * 366 * 24h) return std::nullopt;
    return std::chrono::duration_cast<Duration>(text[0] == '-' ? -offset : offset);
  }
  return std::nullopt;
}

std::optional<Duration> parse_date_and_time(const std::string& text, Duration now) {
  const std::time_t seconds = now / 1s;
  for (const char* form : {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M:%S",
                           "%Y-%m-%d %H:%M", "%Y-%m-%d", "%H:%M:%S", "%H:%M"}) {
    std::tm parts{};
    localtime_r(&seconds, &parts);
    parts.tm_hour = parts.tm_min = parts.tm_sec = 0;
    const char* rest = strptime(text.c_str(), form, &parts);
    if (!rest || *rest != '\0') continue;
    parts.tm_isdst = -1;
    const int day = parts.tm_mday;
    const std::time_t time = mktime(&parts);
    if (parts.tm_mday == day) return std::chrono::seconds(time);
  }
  return std::nullopt;
}

}  // namespace

Result<Duration> parse_slurm_time(std::string_view text, Duration now) {
  const auto is = [&](std::string_view word) { return equal_ignoring_case(text, word); };
  std::optional<Duration> time;
  if (equal_ignoring_case(text.substr(0, 3), "now")) {
    if (const auto offset = parse_offset(text.substr(3))) time = now + *offset;
  } else if (is("today") || is("midnight") || is("yesterday") || is("noon")) {
    time = parse_date_and_time(is("noon") ? "12:00" : "00:00", is("yesterday") ? now - 24h : now);
  } else {
    time = parse_date_and_time(std::string(text), now);
  }
  if (time) return std::max(*time, Duration());
  return Error{
      format("'{}' is not a time, such as 2026-03-02T14:00, 14:00, today or now-2days", text)};
}

}  // namespace stepmortem
