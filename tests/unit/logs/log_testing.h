#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "common/findings/finding.h"
#include "common/logs/catalogue/catalogue.h"

namespace stepmortem {

const Catalogue& builtin_catalogue();

// Feeds the log in pieces of `piece_size` bytes.
std::vector<Finding> findings_in(std::string_view log, std::size_t piece_size = 1 << 20,
                                 const Catalogue& catalogue = builtin_catalogue());
// Fails the test unless there is exactly one.
Finding only_finding(const std::vector<Finding>& findings);
Finding only_finding(std::string_view log);

// "ipoib.join_failed hca.fatal".
std::string kinds_of(const std::vector<Finding>& findings);
// "name=value name=value" for the fields named, with "-" for one that is missing.
std::string values_of(const Finding& finding, std::string_view names);

// At least `bytes` of syslog lines that no rule matches.
std::string quiet_lines(std::size_t bytes);

// A directory that is removed with all that is in it.
class ScratchTree {
 public:
  ScratchTree();
  ScratchTree(const ScratchTree&) = delete;
  ScratchTree& operator=(const ScratchTree&) = delete;
  ~ScratchTree();

  const std::string& root() const { return root_; }
  // `name` starts with a slash. These make its directories, and return its path.
  std::string write(const std::string& name, std::string_view content) const;
  std::string append(const std::string& name, std::string_view content) const;

 private:
  std::string root_;
};

}  // namespace stepmortem
