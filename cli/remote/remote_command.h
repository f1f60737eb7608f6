// Builds the command line of RemoteCommand, and reads its error messages.
#pragma once

#include <set>

#include "common/base/child.h"
#include "common/config/config.h"

namespace stepmortem {

// Returns whether it is run once for all hosts, as clush and pdsh are.
bool takes_hostlist(const Config& config);

// Runs this program with `arguments` on `hosts`, which are one host or a hostlist.
ChildTask remote_task(const Config& config, const std::string& hosts,
                      const std::vector<std::string>& arguments, Duration time_limit);

// Reads what the command prints beside the answers, and keeps the reason why each host gave none.
class HostErrors {
 public:
  explicit HostErrors(std::set<std::string> hosts) : hosts_(std::move(hosts)) {}

  bool is_host(const std::string& name) const { return hosts_.count(name) > 0; }
  void add(std::string_view line);
  // Returns an empty text if the command gave no reason.
  std::string about(const std::string& host) const;

 private:
  std::set<std::string> hosts_;
  std::map<std::string, std::string> by_host_;  // The key "" has the last line that names no host.
};

}  // namespace stepmortem
