// Lays out rows in columns that fit the terminal.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "cli/output/page.h"

namespace stepmortem {

// Returns COLUMNS, or else the width of the terminal on standard output. For a pipe or a file it
// returns 0, so that grep sees every word.
std::size_t terminal_width();

// Escapes `text`. If it then takes more than `width` columns, this cuts it at a whole character
// and ends it with "...".
std::string fit_to_width(std::string_view text, std::size_t width);

struct Column {
  std::string title;
  std::size_t widest = 0;  // Longer cells are cut, unless this is 0.
  bool is_number = false;
};
using Row = std::vector<std::string>;

// The last column gets what the others leave of `width`, or a line of its own if that is too
// little. With a width of 0 nothing is cut, and a cell that is too long pushes on the rest of its
// own row.
void add_table(const std::vector<Column>& columns, const std::vector<Row>& rows, std::size_t width,
               Page& page);

}  // namespace stepmortem
