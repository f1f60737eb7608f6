// The events of a node's own history, which the health check writes and `stepmortem node` reads.
#pragma once

#include "common/fabric/cables.h"
#include "common/findings/finding.h"

// These are the keys of HealthReport::traits. `fleet` prints them as they are.
namespace stepmortem::trait {
// These are counts, and name no device.
constexpr const char* kWorkingPorts = "working ports";
constexpr const char* kAdapters = "adapters";
constexpr const char* kGpus = "GPUs";

constexpr const char* kRate = "rate";
constexpr const char* kPkeys = "full P_Keys";
constexpr const char* kMtu = "MTU";
constexpr const char* kGidIndex = "GID index";
constexpr const char* kFirmware = "firmware";
constexpr const char* kAdapterWidth = "adapter PCIe width";
constexpr const char* kGpuWidth = "GPU PCIe width";
// This tells kinds of node apart.
constexpr const char* kModels = "models";
}  // namespace stepmortem::trait

namespace stepmortem::event {

struct HealthChange {
  static constexpr std::string_view kType = "health.change";

  std::string status;
  std::vector<Finding> findings;
  std::vector<std::string> unread;

  template <typename Key>
  void keys(Key& key) {
    key("status", status);
    key("findings", findings);
    key("unread", unread);
  }
};

struct HealthAction {
  static constexpr std::string_view kType = "health.action";

  std::string action, summary;
  // These three are set for actions of the drain policy.
  std::optional<bool> report_only;
  std::optional<std::string> reason;
  std::optional<std::vector<std::string>> jobs;

  template <typename Key>
  void keys(Key& key) {
    key("action", action);
    key("summary", summary);
    key("report_only", report_only);
    key("reason", reason);
    key("jobs", jobs);
  }
};

// The result of the latest health check, for `stepmortem fleet`. Each run replaces it.
struct HealthReport {
  static constexpr std::string_view kType = "health.report";
  // An unchanged report is copied to the archive only once in this many runs.
  static constexpr unsigned kRunsBetweenCopies = 5;

  std::string status;
  // Only the worst findings are here. Their only field is "brief", such as "ib0 not joined".
  std::vector<Finding> findings;
  std::map<std::string, std::string> switches;  // The switch of each port.
  bool drain_withheld = false;
  // These are reported apart from `findings`, since all nodes of a leaf may see the same one.
  std::vector<BadCable> bad_cables;
  // This is what like nodes should have in common. It maps a trait, such as "firmware", and one of
  // its values to the devices that have it.
  using Traits = std::map<std::string, std::map<std::string, std::set<std::string>>>;
  Traits traits;

  template <typename Key>
  void keys(Key& key) {
    key("status", status);
    key.if_set("findings", findings);
    key.if_set("switches", switches);
    key.if_set("drain_withheld", drain_withheld);
    key.if_set("bad_cables", bad_cables);
    key.if_set("traits", traits);
  }
};

struct NodePanic {
  static constexpr std::string_view kType = "node.panic";

  Finding finding;
  std::string path;
  std::vector<std::string> jobs;  // The jobs that were running.

  template <typename Key>
  void keys(Key& key) {
    key("finding", finding);
    key("path", path);
    key.if_set("jobs", jobs);
  }
};

}  // namespace stepmortem::event
