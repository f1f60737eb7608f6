#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace stepmortem {

// Where a source of events sends its lines, and a sentence for each thing that it could not read.
struct LineSink {
  std::function<void(std::string_view line, const std::string& source)> line;
  std::function<void(std::string note)> note;
};

}  // namespace stepmortem
