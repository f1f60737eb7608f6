#include "cli/commands/annotate/progress.h"

#include "common/base/files.h"
#include "common/base/json.h"
#include "common/config/folders.h"

namespace stepmortem {
namespace {

std::string annotate_progress_path(const Config& config) {
  return state_directory(config) + "/annotate.json";
}

}  // namespace

AnnotateProgress read_annotate_progress(const Config& config) {
  constexpr std::size_t kSizeLimit = std::size_t{64} << 20;
  return read_json<AnnotateProgress>(
      parse_object(read_file(annotate_progress_path(config), kSizeLimit).value_or("")));
}

Result<void> write_annotate_progress(const Config& config, const AnnotateProgress& progress) {
  if (const auto folder = make_state_folder(config); !folder) return folder.error();
  return replace_file(annotate_progress_path(config), to_line(to_json(progress)), 0640);
}

}  // namespace stepmortem
