#include "cli/commands/explain/pasted_log.h"

#include <gmime/gmime.h>
#include <re2/re2.h>

#include "common/base/json.h"
#include "common/logs/input/blanks.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMaxUnfoldedBytes = 65536;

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

bool ends_in_soft_break(std::string_view line) {
  constexpr std::size_t kShortest = 20;  // Not the frame of a banner.
  constexpr std::size_t kLongest = 84;   // The standard's 76, and some quoting.
  return line.size() >= kShortest && line.size() <= kLongest && line.back() == '=' &&
         !ends_with(line, "==");
}

// Nothing for a log's own "a=b", in which a '=' starts no escape that a mail program would write.
std::optional<std::string> decode_quoted_printable(std::string_view line) {
  static const RE2 kEncoded("(?:[^=]|=[0-9A-F]{2})*", RE2::Latin1);
  if (!RE2::FullMatch({line.data(), line.size()}, kEncoded)) return std::nullopt;
  GMimeEncoding decoder;
  g_mime_encoding_init_decode(&decoder, GMIME_CONTENT_ENCODING_QUOTEDPRINTABLE);
  std::string text(g_mime_encoding_outlen(&decoder, line.size()), '\0');
  text.resize(g_mime_encoding_flush(&decoder, line.data(), line.size(), text.data()));
  return text;
}

}  // namespace

void PastedLog::add(std::string_view raw, LineReader& reader) {
  const bool was_joined = !before_soft_break_.empty();
  if (was_joined && split_prefix(squeeze_blanks(raw)).starts_message && !is_mail_ &&
      raw[0] != ' ') {
    add_unfolded(std::exchange(before_soft_break_, {}) + '=', false, reader);
    return add(raw, reader);
  }
  const bool goes_on = ends_in_soft_break(raw) && before_soft_break_.size() < kMaxUnfoldedBytes;
  if (!was_joined && !goes_on) return add_unfolded(raw, false, reader);
  // The mail may have been quoted after it was encoded.
  if (starts_with(before_soft_break_, ">") && starts_with(raw, ">"))
    raw.remove_prefix(std::min(raw.find_first_not_of("> "), raw.size()));
  before_soft_break_ += raw.substr(0, raw.size() - goes_on);
  if (!goes_on) flush(reader);
}

void PastedLog::flush(LineReader& reader) {
  if (!before_soft_break_.empty())
    add_unfolded(std::exchange(before_soft_break_, {}), true, reader);
}

void PastedLog::add_unfolded(std::string_view text, bool was_joined, LineReader& reader) {
  if (auto entry = parse_journal_json(text)) return reader.add_parsed(std::move(*entry));
  // "status=20" is no escape, so decoding waits for a sign that this is mail.
  std::optional<std::string> mended;
  const bool has_escape = contains(text, "=3D") || contains(text, "=C2=A0");
  if (was_joined || has_escape || (is_mail_ && contains(text, "=")))
    mended = decode_quoted_printable(text);
  if ((mended && has_escape) || ends_with(text, ": quoted-printable")) is_mail_ = true;
  if (contains(text, "#0")) mended = undo_syslog_escapes(mended.value_or(std::string(text)));
  if (!mended) return reader.add(text, was_joined);
  const bool differs = was_joined || *mended != text;
  for (const auto piece : split(*mended, '\n')) reader.add(piece, differs);
}

}  // namespace stepmortem
