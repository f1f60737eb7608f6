#include "common/events/archive_layout.h"

#include <ctime>

#include "common/base/checksum.h"
#include "common/base/files.h"

namespace stepmortem::archived {
namespace {

void list_slots_below(const std::string& root, const std::string& prefix, const std::string& first,
                      const std::string& last, std::vector<std::string>& slots) {
  for (const auto& name : list_directory(format("{}/{}", root, prefix)).value_or({})) {
    const std::string slot = prefix + name;
    if (name.find_first_not_of("0123456789-") != std::string::npos ||
        slot < first.substr(0, slot.size()) || slot > last) {
      continue;
    }
    if (slot.size() < last.size()) {
      list_slots_below(root, slot + "/", first, last, slots);
    } else {
      slots.push_back(slot);
    }
  }
}

}  // namespace

std::string folder(const Config& config, std::string_view name) {
  const auto below = format("{}{}", config.archive_part.value_or(""), name);
  const auto opened = config.opened_archive_folders.find(below.substr(0, below.find('/')));
  if (opened == config.opened_archive_folders.end())
    return format("{}/{}", config.archive_dir, below);
  return opened->second + below.substr(opened->first.size());
}

std::string job_directory(const Config& config, std::uint32_t job) {
  return format("{}/{}/{}/{}", folder(config, "jobs"), job / 1000000, job / 1000 % 1000, job);
}

std::string removal_mark(const Config& config, std::uint32_t job) {
  return archived::job_directory(config, job).append(kRemovedSuffix);
}

std::string aliases_directory(const Config& config, std::uint32_t leader) {
  return archived::job_directory(config, leader) + ".parts";
}

std::optional<std::string> alias_path(const Config& config, std::string_view alias) {
  const auto mark = alias.find_first_of("_+");
  if (mark == alias.npos) return std::nullopt;
  const auto leader = parse_integer<std::uint32_t>(alias.substr(0, mark));
  const auto part = parse_integer<std::uint32_t>(alias.substr(mark + 1));
  if (!leader || !part) return std::nullopt;
  return format("{}/{}/{}", aliases_directory(config, *leader), *part / 1000, alias);
}

std::string index_directory(const Config& config) {
  return folder(config, "index");
}

std::string nodes_directory(const Config& config) {
  return folder(config, "nodes");
}

std::string node_file(const Config& config, const std::string& node, std::string_view suffix) {
  return format("{}/{}/{}{}", nodes_directory(config), checksum(node) % 64, node, suffix);
}

std::string index_slot(Duration time) {
  const std::time_t seconds = time / std::chrono::seconds(1);
  std::tm utc{};
  gmtime_r(&seconds, &utc);
  return format("{:04}-{:02}-{:02}/{:02}/{}0", utc.tm_year + 1900, utc.tm_mon + 1, utc.tm_mday,
                utc.tm_hour, utc.tm_min / 10);
}

std::vector<std::string> list_index_slots(const Config& config, Duration from, Duration to) {
  std::vector<std::string> slots;
  list_slots_below(index_directory(config), "", index_slot(from), index_slot(to), slots);
  return slots;
}

}  // namespace stepmortem::archived
