#include "cli/commands/explain/pasted_log.h"

#include <re2/re2.h>

#include "common/base/json.h"
#include "common/logs/input/blanks.h"

namespace stepmortem {
namespace {

std::optional<LogLine> parse_journal_json(std::string_view line) {
  if (!starts_with(line, "{") || !contains(line, "\"MESSAGE\"")) return std::nullopt;
  const Json entry = parse_object(line);
  const auto message = value_at<std::string_view>(entry, "MESSAGE");
  if (!message) return std::nullopt;
  const auto micros = parse_integer<std::int64_t>(text_at(entry, "__REALTIME_TIMESTAMP"));
  return LogLine{text_at(entry, "_HOSTNAME").substr(0, 100),
                 "",
                 micros ? format_time(Duration(*micros)) : "",
                 squeeze_blanks(*message),
                 1,
                 true};
}

// rsyslog writes a control character as # and its octal code.
std::string undo_syslog_escapes(std::string text) {
  static const RE2 kNoise(R"(#033\[[0-9;]*[^0-9;]|#015|#000)", RE2::Latin1),
      kTab("#011", RE2::Latin1), kLineBreak("#012", RE2::Latin1);
  RE2::GlobalReplace(&text, kLineBreak, "\n");
  RE2::GlobalReplace(&text, kTab, " ");
  RE2::GlobalReplace(&text, kNoise, "");
  return text;
}

}  // namespace

void decode_log_line(std::string_view raw, LineReader& reader) {
  if (auto entry = parse_journal_json(raw)) return reader.add_parsed(std::move(*entry));
  if (!contains(raw, "#0")) return reader.add(raw);
  const std::string decoded = undo_syslog_escapes(std::string(raw));
  for (const auto line : split(decoded, '\n')) reader.add(line, decoded != raw);
}

}  // namespace stepmortem
