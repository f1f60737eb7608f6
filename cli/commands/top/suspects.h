// Finds nodes on which several users' jobs fail far more often than their jobs do elsewhere.
// docs/fleet.md states the model.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace stepmortem {

struct Suspect {
  // More than one if they ran the same jobs, so that nothing tells them apart.
  std::set<std::string> nodes;
  std::size_t jobs = 0, failed = 0;
  double expected = 0;    // Failures, at the rates that the same users have elsewhere.
  std::size_t users = 0;  // Whose jobs speak against it.
  std::vector<std::uint32_t> failed_jobs;
};

// Of jobs that completed, or that failed in a way that a node may have caused.
class JobOutcomes {
 public:
  void add(std::uint32_t job, std::int64_t uid, const std::set<std::string>& nodes,
           bool has_failed);
  std::size_t size() const { return jobs_.size(); }

  // The likeliest first.
  std::vector<Suspect> find_suspects() const;

 private:
  friend class SuspectSearch;

  // One user's jobs of about one size, which are taken to fail alike on sound nodes.
  struct Class {
    std::int64_t uid = 0;
    int jobs = 0, failed = 0;
  };
  struct Job {
    std::uint32_t id = 0, in_class = 0;
    bool has_failed = false;
  };

  std::vector<Class> classes_;
  std::map<std::pair<std::int64_t, int>, std::uint32_t> class_numbers_;
  std::vector<Job> jobs_;
  std::map<std::string, std::vector<std::uint32_t>> jobs_by_node_;  // Indices, in order.
};

}  // namespace stepmortem
