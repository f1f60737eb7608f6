// Joins the sources of events (spool, archive, input) to what reads them.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace stepmortem {

struct LineSource {
  std::string name;             // A note about lines that are not events gives this name.
  bool writer_is_done = false;  // This is true of every file in the archive.
};

// A source of events sends its lines here, and a sentence for each thing that it could not read.
struct LineSink {
  std::function<void(std::string_view line, const LineSource& source)> line;
  std::function<void(std::string note)> note;
};

}  // namespace stepmortem
