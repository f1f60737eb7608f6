#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/logs/input/prefix.h"
#include "common/logs/input/repair.h"

namespace stepmortem {

std::optional<LogLine> parse_journal_json(std::string_view line) {
  if (!starts_with(line, "{") || !contains(line, "\"MESSAGE\"")) return std::nullopt;
  const Json entry = parse_object(line);
  if (!member(entry, "MESSAGE").is_string()) return std::nullopt;
  LogLine parsed;
  parsed.starts_message = true;
  parsed.host = text_at(entry, "_HOSTNAME").substr(0, 100);
  parsed.text = squeeze_blanks(text_at(entry, "MESSAGE"));
  if (const auto micros = parse_integer<std::int64_t>(text_at(entry, "__REALTIME_TIMESTAMP"))) {
    parsed.time = format_time(Duration(*micros));
  }
  return parsed;
}

}  // namespace stepmortem
