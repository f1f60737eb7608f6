// Writes the tar.gz of `stepmortem bundle`.
#pragma once

#include <vector>

#include "cli/files/spill_file.h"
#include "common/base/result.h"

namespace stepmortem {

constexpr std::string_view kBundledEvents = "events.jsonl";

struct BundledFile {
  std::string name;
  std::string content;
  SpillFile* large_content = nullptr;  // If this is set, it replaces `content`.
};

// Writes a tar.gz that only its owner can read. Inside it, the files are in `folder`.
Result<void> write_bundle(const std::string& path, const std::string& folder,
                          const std::vector<BundledFile>& files);

}  // namespace stepmortem
