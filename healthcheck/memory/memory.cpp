#include "healthcheck/memory/memory.h"

#include <unistd.h>

#include "common/base/files.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/base/trusted_directory.h"
#include "common/events/layout.h"
#include "healthcheck/memory/memory_json.h"

namespace stepmortem {
namespace {

constexpr int kMemoryFormat = 1;
constexpr std::size_t kMemorySizeLimit = std::size_t{8} << 20;
constexpr mode_t kMemoryMode = 0640;

std::string encode(Json json) {
  json["format"] = kMemoryFormat;
  return to_line(json);
}

}  // namespace

MemoryFiles::MemoryFiles(const Config& config) : config_(config), boot_(boot_id()) {
  const auto name = fabric_state_name(config, "health");
  lasting_.path = format("{}/{}.json", state_directory(config), name);
  this_boot_.path = format("{}/{}.json", config.run_dir, name);
}

Memory MemoryFiles::load() {
  Memory memory;
  // What others could have planted would decide drains.
  if (make_trusted_directory(config_.spool_dir)) {
    lasting_.content = read_file(lasting_.path, kMemorySizeLimit).value_or("");
    read_lasting_part(parse_object(lasting_.content), memory);
  }
  if (make_trusted_directory(config_.run_dir)) {
    this_boot_.content = read_file(this_boot_.path, kMemorySizeLimit).value_or("");
    const Json json = parse_object(this_boot_.content);
    if (text_at(json, "boot") == boot_) read_boot_part(json, memory);
  }
  return memory;
}

Result<void> MemoryFiles::save(const Memory& memory) {
  Json boot_part = boot_part_to_json(memory);
  boot_part["boot"] = boot_;
  Result<void> saved;
  if (auto content = encode(std::move(boot_part)); content != this_boot_.content) {
    saved = replace_file(this_boot_.path, content, kMemoryMode);
    // Stale timers could drain or undrain early; no timers only make us wait.
    if (!saved) unlink(this_boot_.path.c_str());
    this_boot_.content = saved ? std::move(content) : "";
  }
  if (auto content = encode(lasting_part_to_json(memory)); content != lasting_.content) {
    if (auto made = make_trusted_directory(config_.spool_dir); !made) return made;
    if (auto made = make_private_directory(state_directory(config_)); !made) return made;
    if (auto written = replace_file(lasting_.path, content, kMemoryMode); !written) return written;
    lasting_.content = std::move(content);
  }
  return saved;
}

}  // namespace stepmortem
