// The events of a node's own history, which the health check writes and `stepmortem node` reads.
#pragma once

#include "common/findings/finding.h"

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

  template <typename Key>
  void keys(Key& key) {
    key("status", status);
    key.if_set("findings", findings);
    key.if_set("switches", switches);
    key.if_set("drain_withheld", drain_withheld);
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
