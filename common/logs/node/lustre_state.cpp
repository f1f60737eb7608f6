#include "common/logs/node/lustre_state.h"

#include "common/base/files.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMaxStateBytes = std::size_t{1} << 20;
constexpr std::size_t kMaxServersListed = 32;

// Lustre's files have moved from /proc to /sys and debugfs, release by release.
constexpr const char* kLustreRoots[] = {"/sys/fs/lustre", "/proc/fs/lustre",
                                        "/sys/kernel/debug/lustre"};
constexpr const char* kLnetRoots[] = {"/sys/kernel/debug/lnet", "/proc/sys/lnet"};

// Returns an empty text if the file is under none of the roots.
template <std::size_t kCount>
std::string read_under(const Config& config, const char* const (&roots)[kCount],
                       std::string_view name) {
  for (const char* root : roots) {
    const auto text = read_file(format("{}{}/{}", config.sys_root, root, name), kMaxStateBytes);
    if (text) return std::string(trim(*text));
  }
  return "";
}

Finding lbug_finding(const char* witness) {
  Finding finding(kind::kLustreLbug, "Lustre has hit an LBUG since this node booted.",
                  "Save the kernel log, which has the assertion, and reboot.");
  finding.fields["witness"] = witness;
  return finding;
}

void add_health(const Config& config, std::vector<Finding>& findings) {
  if (auto catastrophe = read_lustre_catastrophe(config)) {
    findings.push_back(std::move(*catastrophe));
    return;
  }
  const std::string health = read_under(config, kLustreRoots, "health_check");
  if (starts_with(health, "LBUG")) {
    findings.push_back(lbug_finding("health_check"));
  } else if (contains(health, "NOT HEALTHY")) {
    findings.emplace_back(kind::kLustreUnhealthy,
                          "Lustre reports one of this node's devices as not healthy.",
                          "The kernel log names the device; lctl dl lists them all.");
  }
}

void add_interfaces(const Config& config, std::vector<Finding>& findings) {
  const std::string table = read_under(config, kLnetRoots, "nis");
  std::set<std::string_view> seen;  // There is a row for each CPU partition.
  for (const auto row : split(table, '\n')) {
    const auto columns = words(row);
    if (columns.size() < 2 || columns[1] != "down" || !seen.insert(columns[0]).second) continue;
    findings.emplace_back(kind::kLnetDown, format("LNet's interface {} is down.", columns[0]),
                          "Check its port and IP address; lnetctl net show -v has the details.");
    findings.back().fields["nid"] = columns[0];
  }
}

// A first connection, and an idle one that wakes up, pass through CONNECTING too.
bool is_broken(std::string_view state, std::string_view history) {
  if (state.empty() || state == "FULL" || state == "IDLE" || state == "NEW" || state == "CLOSED") {
    return false;
  }
  const auto rows = split(history, '\n');
  const auto before = rows.size() > 3 ? rows[rows.size() - 2] : "";
  const bool is_first_try = rows.size() == 3 || contains(before, "IDLE") || contains(before, "NEW");
  return state != "CONNECTING" || !is_first_try;
}

Finding import_finding(const std::string& device, std::string_view state, std::string_view peer) {
  const bool is_evicted = state == "EVICTED";
  Finding finding(is_evicted ? kind::kLustreEvicted : kind::kLustreLost,
                  format("Lustre's connection {}{}{} is in state {}.", device,
                         peer.empty() ? "" : " to ", peer, state),
                  is_evicted ? "Read the server's log: a client is not told why."
                             : "Start at that server, with lctl ping from two nodes.");
  finding.severity = Severity::kWarn;
  finding.fields["target"] = device.substr(0, std::min(device.find("-osc-"), device.find("-mdc-")));
  finding.fields["state"] = state;
  put(finding.fields, "peer", std::string(peer));
  return finding;
}

std::set<std::string> list_imports(const Config& config) {
  std::set<std::string> imports;
  for (const char* root : kLustreRoots) {
    for (const char* type : {"mgc", "mdc", "osc"}) {
      const auto names = list_directory(format("{}{}/{}", config.sys_root, root, type));
      for (const auto& name : names.value_or({})) imports.insert(format("{}/{}", type, name));
    }
  }
  return imports;
}

// Adds one finding for each server and state, because a server has many targets.
void add_imports(const Config& config, std::vector<Finding>& findings) {
  std::map<std::string, std::size_t> listed;
  for (const auto& import : list_imports(config)) {
    const std::string history = read_under(config, kLustreRoots, import + "/state");
    const auto state = value_after(history, "current_state:");
    if (!is_broken(state, history)) continue;
    // The admin has deactivated this target.
    if (read_under(config, kLustreRoots, import + "/active") == "0") continue;
    const std::string details = read_under(config, kLustreRoots, import + "/import");
    auto peer = value_after(details, "current_connection:");
    if (peer.size() > 2 && peer[0] == '"') peer = peer.substr(1, peer.size() - 2);
    const std::string key = format("{} {}", peer, state);
    if (const auto known = listed.find(key); known != listed.end()) {
      ++findings[known->second].count;
    } else if (listed.size() < kMaxServersListed) {
      listed[key] = findings.size();
      findings.push_back(import_finding(std::string(base_name(import)), state, peer));
    } else {
      Json& fields = findings.back().fields;
      fields["unlisted_targets"] = integer_at(fields, "unlisted_targets").value_or(0) + 1;
    }
  }
}

}  // namespace

bool has_lustre(const Config& config) {
  const auto exists = [&](const char* root) { return path_exists(config.sys_root + root); };
  return any_of(kLustreRoots, exists) || any_of(kLnetRoots, exists);
}

std::optional<Finding> read_lustre_catastrophe(const Config& config) {
  if (read_under(config, kLnetRoots, "catastrophe") != "1") return std::nullopt;
  return lbug_finding("catastrophe");
}

std::vector<Finding> read_lustre_state(const Config& config) {
  std::vector<Finding> findings;
  add_health(config, findings);
  if (!findings.empty() && findings[0].severity == Severity::kFail) return findings;
  add_interfaces(config, findings);
  add_imports(config, findings);
  return findings;
}

}  // namespace stepmortem
