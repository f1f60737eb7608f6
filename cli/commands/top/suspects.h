// Finds nodes on which jobs fail far more often than the same users' jobs do elsewhere.
//
// For each node, it asks how much likelier the outcomes of its jobs are if the node is bad than if
// it is good. That ratio is the node's odds. A job is compared only with the same user's jobs of
// about the same size, because some users' jobs fail often wherever they run.
//
// Say that 10 of a user's 200 jobs failed on other nodes, and 6 of 10 on cn7. That is about 25,000
// times likelier on a node that makes 60% of its jobs fail than on a good one. But a single user
// may just have sent a broken array there, so one user's odds are capped at 25. The users' odds are
// then multiplied, and averaged over nodes that make 15%, 30%, 60% and 90% of jobs fail. Two such
// users give cn7 odds of about 600, and three give about 15,000.
//
// The more nodes there are, the likelier it is that one looks bad by chance. A suspect therefore
// needs odds of 20 times the number of nodes, and at least 100. So two such users are enough among
// 30 nodes, and three among 700.
//
// A node that few users share can never get there, so there is a second test, for a node on which
// nearly every job fails. It has no cap, and keeps bursts out in another way. A job is compared
// with its series, which is its user's jobs of the same name and size. Failures count as one until
// another job of the series has completed. Within an array that must be one of its own tasks, and
// outside of arrays a job that is no task. A broken batch thus counts once, even beside a sound
// array, but a node that keeps failing jobs while their like complete elsewhere gains odds each
// time.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace stepmortem {

struct Suspect {
  // There are several if they ran the same failed jobs, so that nothing tells them apart.
  std::set<std::string> nodes;
  std::size_t jobs = 0, failed = 0;
  double expected = 0;    // The failures expected at the rates that the same users have elsewhere.
  std::size_t users = 0;  // The users whose jobs alone give odds of at least 2.
  std::vector<std::uint32_t> failed_jobs;
};

struct JobOutcome {
  std::uint32_t job = 0;
  std::int64_t uid = 0;
  std::set<std::string> nodes;
  bool has_failed = false;
  std::string name;
  std::optional<std::int64_t> array;
};

// How jobs ended. Add only those that completed, or failed in a way that a node may have caused.
class JobOutcomes {
 public:
  struct Counts {
    int jobs = 0, failed = 0;

    // A negative `count` takes jobs away.
    void add(bool has_failed, int count = 1) {
      jobs += count;
      failed += has_failed ? count : 0;
    }
  };

  void add(const JobOutcome& outcome);
  std::size_t size() const { return jobs_.size(); }

  // The likeliest suspect comes first.
  std::vector<Suspect> find_suspects() const;

 private:
  friend class SuspectSearch;

  // One user's jobs of about one size. They are assumed to fail at one rate on good nodes.
  struct Class : Counts {
    std::int64_t uid = 0;
  };
  struct Job {
    std::uint32_t id = 0, in_class = 0, in_series = 0;
    bool has_failed = false;
    std::int64_t array = 0;  // This is 0 for a job that is no array's task.
  };

  std::vector<Class> classes_;
  std::map<std::pair<std::int64_t, int>, std::uint32_t> class_numbers_;
  // A series is the jobs of a class whose names differ only in their numbers.
  std::vector<Counts> series_;
  std::map<std::pair<std::uint32_t, std::string>, std::uint32_t> series_numbers_;
  std::vector<Job> jobs_;
  // The values are indices into jobs_.
  std::map<std::string, std::vector<std::uint32_t>> jobs_by_node_;
};

}  // namespace stepmortem
