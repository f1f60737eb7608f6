#pragma once

#include <optional>
#include <string>
#include <string_view>

// Undoes what mail programs, web pages and syslog daemons do to a line.
namespace stepmortem {

// Trims, makes each run of white space one blank, and straightens typographic quotes.
std::string squeeze_blanks(std::string_view text);

// Restores the control characters that rsyslog writes as #012 and the like. Drops its colours.
std::string undo_syslog_escapes(std::string_view text);

bool ends_in_soft_break(std::string_view line);

// Nothing unless every '=' starts an escape that a mail program would write.
std::optional<std::string> decode_quoted_printable(std::string_view line);

}  // namespace stepmortem
