// The summary of `show --html`.
#pragma once

#include "cli/summary/summary.h"

namespace stepmortem {

// Returns one self-contained page, with no script and no other file.
std::string summary_to_html(const Summary& summary);

// Turns markup and control characters into plain text.
std::string escape_html(std::string_view text);
// Returns an SVG with one row for each group of nodes that have the same findings.
std::string timeline_to_html(const Summary& summary);
// Returns all stacks as one tree, with the outermost frames at its root.
std::string stack_tree_to_html(const Summary& summary);

}  // namespace stepmortem
