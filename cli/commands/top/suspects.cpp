#include "cli/commands/top/suspects.h"

#include <array>
#include <cmath>
#include <numeric>

#include "common/base/ranges.h"

namespace stepmortem {
namespace {

// The fractions of its jobs that a bad node may make fail. The four are taken to be equally likely.
constexpr std::array kFailureFractions = {0.15, 0.3, 0.6, 0.9};
// The chance that one user's jobs alone make a good node look bad, as when a broken array fails
// there task after task. It caps the odds that one user can contribute at 1 / 0.04 = 25.
constexpr double kChanceOfBurst = 0.04;
// If the model holds, at most this fraction of clusters without a bad node get a suspect. A suspect
// therefore needs odds of nodes / 0.05, and at least kLeastOdds.
constexpr double kFalseAlarms = 0.05;
constexpr double kLeastOdds = 100;
constexpr double kLeastOddsOfAUser = 2;
constexpr std::size_t kFewestUsers = 2;
// A suspect must have failed at least this fraction of the jobs that would have completed
// elsewhere.
constexpr double kLeastFailureFraction = 0.15;
// A suspect is named alone only if its odds are this many times those of every node that ran the
// same failed jobs.
constexpr double kLeastLead = 10;

struct Counts {
  int jobs = 0, failed = 0;
};

double log_of_sum(double first, double second) {
  return std::max(first, second) + std::log1p(std::exp(-std::abs(first - second)));
}

// Returns the logarithm of how much likelier the outcomes `here` are on a node that makes `share`
// of its jobs fail than on a good node. The jobs' own rate of failure is known only from
// `elsewhere`, so it has a beta distribution. The sum runs over how many of the failures the node
// caused.
double log_odds(Counts here, Counts elsewhere, double share) {
  const double bad = elsewhere.failed + 0.5 + here.failed;
  const double good = elsewhere.jobs - elsewhere.failed + 0.5 + here.jobs - here.failed;
  double term = 0, sum = 0;
  for (int by_node = 1; by_node <= here.failed; ++by_node) {
    const double more_ways = (here.failed - by_node + 1.0) / by_node;
    term += std::log(more_ways * share / (1 - share) * (bad + good - by_node) / (bad - by_node));
    sum = log_of_sum(sum, term);
  }
  return sum + here.jobs * std::log1p(-share);
}

double allowing_for_bursts(double odds) {
  return odds - log_of_sum(std::log1p(-kChanceOfBurst), std::log(kChanceOfBurst) + odds);
}

}  // namespace

// A large job that fails counts as a failure on all of its nodes. So the search takes the likeliest
// suspect first, and that node's jobs then no longer count against the other nodes.
class SuspectSearch {
 public:
  explicit SuspectSearch(const JobOutcomes& outcomes)
      : outcomes_(outcomes), classes_(outcomes.classes_), is_explained_(outcomes.jobs_.size()) {}

  std::vector<Suspect> run() {
    // Bad nodes raise the rate of failure "elsewhere", so removing some can reveal more.
    constexpr int kMostSearches = 4;
    std::vector<Suspect> suspects;
    for (int round = 0; round < kMostSearches && add_suspects(suspects); ++round) continue;
    return suspects;
  }

 private:
  using Node = decltype(JobOutcomes::jobs_by_node_)::value_type;
  struct Scored {
    const Node* node;
    Suspect suspect;
    double odds = 0;  // This is the logarithm of the odds.
  };

  // Returns whether it found any suspect.
  bool add_suspects(std::vector<Suspect>& suspects) {
    const auto fleet = static_cast<double>(outcomes_.jobs_by_node_.size());
    const double least = std::log(std::max(kLeastOdds, fleet / kFalseAlarms));
    std::vector<Scored> candidates;
    for (const auto& node : outcomes_.jobs_by_node_) {
      if (auto scored = score(node); scored.odds >= least - std::log(kLeastLead))
        candidates.push_back(std::move(scored));
    }
    for (bool has_found = false;; has_found = true) {
      sort_by(
          candidates, [](const Scored& one) { return one.odds; }, std::greater<>());
      const auto* best = first_of(candidates, [&](const Scored& one) {
        return one.odds >= least && stands_out(one.suspect);
      });
      if (!best) return has_found;
      suspects.push_back(best->suspect);
      for (const auto& other : candidates) {
        if (other.odds > best->odds - std::log(kLeastLead) &&
            shares_most_failures(best->suspect, other.suspect))
          suspects.back().nodes.insert(other.node->first);
      }
      set_aside(*best->node);
      for (auto& candidate : candidates) candidate = score(*candidate.node);
      erase_if(candidates, [](const Scored& one) { return one.odds <= 0; });
    }
  }

  static bool stands_out(const Suspect& suspect) {
    const double excess = static_cast<double>(suspect.failed) - suspect.expected;
    return suspect.users >= kFewestUsers &&
           excess >= kLeastFailureFraction * (static_cast<double>(suspect.jobs) - suspect.expected);
  }

  static bool shares_most_failures(const Suspect& one, const Suspect& other) {
    const std::set<std::uint32_t> others(other.failed_jobs.begin(), other.failed_jobs.end());
    const auto shared = std::count_if(one.failed_jobs.begin(), one.failed_jobs.end(),
                                      [&](std::uint32_t job) { return others.count(job) > 0; });
    return static_cast<std::size_t>(shared) * 4 >= one.failed * 3;
  }

  std::map<std::uint32_t, Counts> count_by_class(const Node& node) const {
    std::map<std::uint32_t, Counts> counts;
    for (const auto index : node.second) {
      if (is_explained_[index]) continue;
      const auto& job = outcomes_.jobs_[index];
      ++counts[job.in_class].jobs;
      counts[job.in_class].failed += job.has_failed ? 1 : 0;
    }
    // A class whose jobs all ran on this node is left out, since there is nothing to compare it
    // with.
    erase_if(counts,
             [&](const auto& entry) { return entry.second.jobs == classes_[entry.first].jobs; });
    return counts;
  }

  Scored score(const Node& node) const {
    using OddsByShare = std::array<double, kFailureFractions.size()>;
    Suspect suspect{{node.first}};
    std::map<std::int64_t, OddsByShare> users;
    const auto counts = count_by_class(node);
    for (const auto& [number, here] : counts) {
      const auto& all = classes_[number];
      const Counts elsewhere{all.jobs - here.jobs, all.failed - here.failed};
      suspect.jobs += static_cast<std::size_t>(here.jobs);
      suspect.expected += here.jobs * static_cast<double>(elsewhere.failed) / elsewhere.jobs;
      for (std::size_t index = 0; index < kFailureFractions.size(); ++index)
        users[all.uid].at(index) += log_odds(here, elsewhere, kFailureFractions.at(index));
    }
    for (const auto index : node.second) {
      const auto& job = outcomes_.jobs_[index];
      if (job.has_failed && !is_explained_[index] && counts.count(job.in_class) > 0)
        suspect.failed_jobs.push_back(job.id);
    }
    suspect.failed = suspect.failed_jobs.size();

    OddsByShare total{};
    for (const auto& [uid, odds] : users) {
      for (std::size_t index = 0; index < total.size(); ++index)
        total.at(index) += allowing_for_bursts(odds.at(index));
      suspect.users +=
          *std::max_element(odds.begin(), odds.end()) >= std::log(kLeastOddsOfAUser) ? 1U : 0U;
    }
    const double sum = std::accumulate(total.begin() + 1, total.end(), total.front(), log_of_sum);
    return {&node, std::move(suspect), sum - std::log(total.size())};
  }

  void set_aside(const Node& node) {
    for (const auto index : node.second) {
      if (is_explained_[index]) continue;
      is_explained_[index] = true;
      const auto& job = outcomes_.jobs_[index];
      --classes_[job.in_class].jobs;
      classes_[job.in_class].failed -= job.has_failed ? 1 : 0;
    }
  }

  const JobOutcomes& outcomes_;
  // The counts leave out the jobs of the suspects found so far.
  std::vector<JobOutcomes::Class> classes_;
  std::vector<bool> is_explained_;
};

void JobOutcomes::add(std::uint32_t job, std::int64_t uid, const std::set<std::string>& nodes,
                      bool has_failed) {
  // The size classes are 1 node, 2 to 4 nodes, 5 to 16, and so on.
  int size = 0;
  for (std::size_t most = 1; most < nodes.size(); most *= 4) ++size;
  const auto [entry, is_new] = class_numbers_.try_emplace({uid, size}, classes_.size());
  if (is_new) classes_.push_back({uid});
  ++classes_[entry->second].jobs;
  classes_[entry->second].failed += has_failed ? 1 : 0;
  for (const auto& node : nodes)
    jobs_by_node_[node].push_back(static_cast<std::uint32_t>(jobs_.size()));
  jobs_.push_back({job, entry->second, has_failed});
}

std::vector<Suspect> JobOutcomes::find_suspects() const {
  return SuspectSearch(*this).run();
}

}  // namespace stepmortem
