// Joins the sources of events (spool, archive, input) to what reads them.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace stepmortem {

struct LineSource {
  std::string name;             // For a note about lines that are no events.
  bool writer_is_done = false;  // As with every file in the archive.
};

// Where a source of events sends its lines, and a sentence for each thing that it could not read.
struct LineSink {
  std::function<void(std::string_view line, const LineSource& source)> line;
  std::function<void(std::string note)> note;
};

}  // namespace stepmortem
