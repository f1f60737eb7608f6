#include "healthcheck/state/state_files.h"

#include <unistd.h>

#include <cerrno>

#include "common/base/trusted_directory.h"
#include "common/config/folders.h"

namespace stepmortem {
namespace {

constexpr int kStateFormat = 1;
constexpr std::size_t kStateSizeLimit = std::size_t{8} << 20;
constexpr mode_t kStateMode = 0640;

// EACCES only means that the user is not root, and says nothing about the file system.
bool is_read_only(const std::string& path) {
  return access(folder_of(path).c_str(), W_OK) != 0 && errno != EACCES;
}

}  // namespace

StateFiles::StateFiles(const Config& config) : config_(config), boot_(boot_id()) {
  const auto name = fabric_state_name(config, "health");
  const auto in_spool = [&](const char* ending) {
    return File{make_state_folder, format("{}/{}{}", state_directory(config), name, ending)};
  };
  const auto in_run_dir = [&](const char* ending) {
    return File{make_run_folder, format("{}/{}{}", config.run_dir, name, ending)};
  };
  persistent_ = {false, in_spool(".json"), in_run_dir(".spare.json")};
  this_boot_ = {true, in_run_dir(".json"), in_spool(".spare.json")};
}

Json StateFiles::read(File& file) {
  // The state decides drains, so a file that another user could have planted is not read.
  if (!path_exists(file.path) || !check_trusted_directory(folder_of(file.path))) return {};
  const auto text = read_file(file.path, kStateSizeLimit);
  file.content = text.value_or("");
  Json json = parse_object(file.content);
  if (!text && text.error().code != EACCES) warnings_.push_back(text.error().message);
  if (text && !json.is_object())
    warnings_.push_back(format("{} is damaged, so its contents will be learned again", file.path));
  return json;
}

Json StateFiles::load_part(Part& part) {
  Json latest;
  for (File* file : {&part.primary, &part.fallback}) {
    Json json = read(*file);
    const auto generation = integer_at(json, "generation").value_or(0);
    if (!json.is_object() || (part.is_for_this_boot && text_at(json, "boot") != boot_) ||
        generation < part.generation) {
      continue;
    }
    part.generation = generation;
    // A read-only file may be stale, because later runs could not replace it. Stale timers would
    // drain or undrain too early.
    latest = part.is_for_this_boot && is_read_only(file->path) ? Json() : std::move(json);
  }
  return latest;
}

SavedState StateFiles::load() {
  return {read_json<PersistentState>(load_part(persistent_)),
          read_json<BootState>(load_part(this_boot_))};
}

Result<void> StateFiles::write(File& file, std::string content) {
  if (content == file.content) return {};
  if (const auto folder = file.make_folder(config_); !folder) return folder.error();
  if (auto done = replace_file(file.path, content, kStateMode); !done) return done;
  file.content = std::move(content);
  return {};
}

Result<void> StateFiles::save_part(Part& part, Json json) {
  const auto discard = [](File& file) {
    if (!file.content.empty() && unlink(file.path.c_str()) == 0) file.content.clear();
  };
  if (!part.fallback.content.empty()) ++part.generation;
  json["format"] = kStateFormat;
  if (part.generation > 0) json["generation"] = part.generation;
  const auto content = to_line(json);
  auto in_primary = write(part.primary, content);
  if (in_primary) {
    discard(part.fallback);
    return {};
  }
  // Stale timers could drain or undrain early, while missing ones only make us wait and ask Slurm.
  if (part.is_for_this_boot) discard(part.primary);
  if (!write(part.fallback, content)) {
    if (part.is_for_this_boot) discard(part.fallback);
    return in_primary;
  }
  warnings_.push_back(
      format("{}; using {} until that is fixed", in_primary.error().message, part.fallback.path));
  return {};
}

Result<void> StateFiles::save(const SavedState& saved) {
  Json boot_part = to_json<BootState>(saved);
  boot_part["boot"] = boot_;
  auto for_this_boot = save_part(this_boot_, std::move(boot_part));
  auto persistent = save_part(persistent_, to_json<PersistentState>(saved));
  return persistent ? for_this_boot : persistent;
}

}  // namespace stepmortem
