#pragma once

#include <vector>

#include "cli/input/line_sink.h"
#include "common/base/result.h"

namespace stepmortem {

constexpr std::string_view kBundledEvents = "events.jsonl";

struct BundledFile {
  std::string name;
  std::string content;
};

// A tar.gz that only its owner can read, with the files in `folder`.
Result<void> write_bundle(const std::string& path, const std::string& folder,
                          const std::vector<BundledFile>& files);

// Passes on its events. A plain file of events, compressed or not, will do too.
Result<void> read_bundle(const std::string& path, const LineSink& sink);

}  // namespace stepmortem
