#include "cli/output/table.h"

#include <sys/ioctl.h>
#include <unicode/uchar.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "common/base/ranges.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

constexpr std::string_view kCutMark = "...";
// A serial console or a container's terminal may not know its size.
constexpr std::size_t kUsualWidth = 80;
// A sentence that is cut any shorter than this says nothing.
constexpr std::size_t kNarrowestLastColumn = 32;

// Removes the first character of an escaped text, and returns how many columns it takes. wcwidth()
// cannot say that, because it depends on a locale that the server for users' queries lacks.
std::size_t take_character(std::string_view& text) {
  const std::size_t length = std::max<std::size_t>(utf8_length(text), 1);
  UChar32 code = text[0] & (0x7f >> length);
  for (const char byte : text.substr(1, length - 1)) code = code << 6 | (byte & 0x3f);
  text.remove_prefix(length);
  if (length == 1) return 1;
  if (u_charType(code) == U_NON_SPACING_MARK) return 0;
  const auto width = u_getIntPropertyValue(code, UCHAR_EAST_ASIAN_WIDTH);
  return width == U_EA_WIDE || width == U_EA_FULLWIDTH ? 2 : 1;
}

std::size_t width_of(std::string_view escaped) {
  std::size_t width = 0;
  while (!escaped.empty()) width += take_character(escaped);
  return width;
}

}  // namespace

std::size_t terminal_width() {
  const char* columns = std::getenv("COLUMNS");
  if (const auto width = parse_integer<std::size_t>(columns ? columns : ""); width && *width > 0)
    return *width;
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) return 0;
  return size.ws_col > 0 ? size.ws_col : kUsualWidth;
}

std::string fit_to_width(std::string_view text, std::size_t width) {
  std::string escaped = printable(text);
  if (width_of(escaped) <= width) return escaped;
  const auto mark = kCutMark.substr(0, width);
  std::string_view rest = escaped;
  std::size_t kept = 0;
  for (std::size_t used = mark.size() + take_character(rest); used <= width;
       used += take_character(rest))
    kept = escaped.size() - rest.size();
  return escaped.substr(0, kept).append(mark);
}

void add_table(const std::vector<Column>& columns, const std::vector<Row>& rows, std::size_t width,
               Page& page) {
  const std::size_t last = columns.size() - 1;
  const auto cell_of = [&](const Row& row, std::size_t index) {
    const std::size_t widest = columns[index].widest;
    return width > 0 && widest > 0 ? fit_to_width(row[index], widest) : printable(row[index]);
  };
  const Row titles = transformed(columns, [](const Column& one) { return one.title; });
  auto widths = transformed(titles, width_of);
  for (const auto& row : rows) {
    for (std::size_t index = 0; index < last; ++index) {
      const std::size_t needed = width_of(cell_of(row, index)), widest = columns[index].widest;
      widths[index] = std::max(widths[index], widest > 0 ? std::min(needed, widest) : needed);
    }
  }
  const std::size_t taken = std::accumulate(widths.begin(), widths.end() - 1, last);
  const bool takes_two_lines = width > 0 && taken + kNarrowestLastColumn > width;
  const auto add_line = [&](std::string_view line, Page::Style style) {
    page.add(width > 0 ? fit_to_width(line, width) : std::string(line), style);
  };
  const auto add_row = [&](const Row& row, Page::Style style) {
    std::string line;
    for (std::size_t index = 0; index < last; ++index) {
      const auto cell = cell_of(row, index);
      const std::string padding(widths[index] - std::min(widths[index], width_of(cell)), ' ');
      line += (columns[index].is_number ? padding + cell : cell + padding) + ' ';
    }
    if (!takes_two_lines) return add_line(line + row[last], style);
    add_line(line.substr(0, line.find_last_not_of(' ') + 1), style);
    if (&row != &titles) add_line("  " + row[last], style);
  };
  add_row(titles, Page::kStrong);
  for (const auto& row : rows) add_row(row, Page::kPlain);
}

}  // namespace stepmortem
