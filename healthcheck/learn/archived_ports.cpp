#include "healthcheck/learn/archived_ports.h"

#include "common/base/files.h"
#include "common/base/trusted_directory.h"
#include "common/config/folders.h"
#include "common/fabric/sysfs.h"

namespace stepmortem {
namespace {

struct ArchivedPorts {
  int format = 1;
  std::string machine;
  std::map<std::string, LearnedPort> ports;

  template <typename Key>
  void keys(Key& key) {
    key("format", format);
    key.if_set("machine", machine);
    key("ports", ports);
  }
};

// In a cloud, a node's name passes from one machine to another.
std::string machine_id(const Config& config) {
  return read_text(config.sys_root + "/sys/class/dmi/id", "product_uuid");
}

}  // namespace

void adopt_archived_ports(const Config& config, SavedState& saved) {
  if (saved.has_archived_ports || config.archive_dir.empty()) return;
  const auto text = read_file(archived_ports_path(config), kLargestPortsFile);
  if (!text || !check_trusted_directory(config.run_dir)) return;
  saved.has_archived_ports = true;
  auto archived = read_json<ArchivedPorts>(parse_object(*text));
  if (archived.machine != machine_id(config)) return;
  // What this boot has learned so far is learned again from the next probe.
  archived.ports.merge(saved.ports);
  saved.ports = std::move(archived.ports);
}

Result<bool> leave_ports_for_archive(const Config& config, const SavedState& saved) {
  if (!saved.has_archived_ports || config.archive_dir.empty()) return false;
  const auto text = to_line(to_json(ArchivedPorts{1, machine_id(config), saved.ports})) + '\n';
  const auto path = learned_ports_path(config);
  if (read_file(path, kLargestPortsFile).value_or("") == text) return false;
  if (const auto done = replace_file(path, text, 0640); !done) return done.error();
  return true;
}

}  // namespace stepmortem
