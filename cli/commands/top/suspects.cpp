#include "cli/commands/top/suspects.h"

#include <array>
#include <cmath>
#include <numeric>

#include "common/base/ranges.h"

namespace stepmortem {
namespace {

// The shares of its jobs that a bad node may spoil. Each is taken to be as likely.
constexpr std::array kSpoiledShares = {0.15, 0.3, 0.6, 0.9};
// The chance that one user's jobs alone make a sound node look bad, as when a broken array fails
// there task after task. It limits what any one user can prove.
constexpr double kChanceOfBurst = 0.04;
// If the model holds, at most this share of sound fleets has a suspect.
constexpr double kFalseAlarms = 0.05;
constexpr double kLeastOdds = 100;
constexpr double kLeastOddsOfAUser = 2;
constexpr std::size_t kFewestUsers = 2;
// Of the jobs that would have completed elsewhere.
constexpr double kLeastSpoiledShare = 0.15;
// A suspect must be this much likelier than any node that ran the same failed jobs.
constexpr double kLeastLead = 10;

struct Counts {
  int jobs = 0, failed = 0;
};

double log_of_sum(double first, double second) {
  return std::max(first, second) + std::log1p(std::exp(-std::abs(first - second)));
}

// How much likelier these outcomes are on a node that spoils that share than on a sound one, as a
// logarithm. The jobs' own rate of failure is known only from `elsewhere`, so it has a beta
// distribution. The sum is over how many of the failures were the node's doing.
double log_odds(Counts here, Counts elsewhere, double share) {
  const double bad = elsewhere.failed + 0.5 + here.failed;
  const double good = elsewhere.jobs - elsewhere.failed + 0.5 + here.jobs - here.failed;
  double term = 0, sum = 0;
  for (int spoiled = 1; spoiled <= here.failed; ++spoiled) {
    const double more_ways = (here.failed - spoiled + 1.0) / spoiled;
    term += std::log(more_ways * share / (1 - share) * (bad + good - spoiled) / (bad - spoiled));
    sum = log_of_sum(sum, term);
  }
  return sum + here.jobs * std::log1p(-share);
}

double allowing_for_bursts(double odds) {
  return odds - log_of_sum(std::log1p(-kChanceOfBurst), std::log(kChanceOfBurst) + odds);
}

}  // namespace

// A large job that fails does so on all its nodes. So the likeliest suspect is taken first, and its
// jobs no longer count against its neighbours.
class SuspectSearch {
 public:
  explicit SuspectSearch(const JobOutcomes& outcomes)
      : outcomes_(outcomes), classes_(outcomes.classes_), is_explained_(outcomes.jobs_.size()) {}

  std::vector<Suspect> run() {
    // Bad nodes raise the rate of failure "elsewhere", so each round can show more of them.
    constexpr int kMostSearches = 4;
    std::vector<Suspect> suspects;
    for (int round = 0; round < kMostSearches && add_suspects(suspects); ++round) continue;
    return suspects;
  }

 private:
  using Node = decltype(JobOutcomes::jobs_by_node_)::value_type;
  struct Weighed {
    const Node* node;
    Suspect suspect;
    double odds = 0;  // As a logarithm.
  };

  // Returns whether it found any.
  bool add_suspects(std::vector<Suspect>& suspects) {
    const auto fleet = static_cast<double>(outcomes_.jobs_by_node_.size());
    const double least = std::log(std::max(kLeastOdds, fleet / kFalseAlarms));
    std::vector<Weighed> candidates;
    for (const auto& node : outcomes_.jobs_by_node_) {
      if (auto weighed = weigh(node); weighed.odds >= least - std::log(kLeastLead))
        candidates.push_back(std::move(weighed));
    }
    for (bool has_found = false;; has_found = true) {
      sort_by(
          candidates, [](const Weighed& one) { return one.odds; }, std::greater<>());
      const auto* best = first_of(candidates, [&](const Weighed& one) {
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
      for (auto& candidate : candidates) candidate = weigh(*candidate.node);
      erase_if(candidates, [](const Weighed& one) { return one.odds <= 0; });
    }
  }

  static bool stands_out(const Suspect& suspect) {
    const double excess = static_cast<double>(suspect.failed) - suspect.expected;
    return suspect.users >= kFewestUsers &&
           excess >= kLeastSpoiledShare * (static_cast<double>(suspect.jobs) - suspect.expected);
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
    // With no job elsewhere, there is nothing to compare them with.
    erase_if(counts,
             [&](const auto& entry) { return entry.second.jobs == classes_[entry.first].jobs; });
    return counts;
  }

  Weighed weigh(const Node& node) const {
    using OddsByShare = std::array<double, kSpoiledShares.size()>;
    Suspect suspect{{node.first}};
    std::map<std::int64_t, OddsByShare> users;
    const auto counts = count_by_class(node);
    for (const auto& [number, here] : counts) {
      const auto& all = classes_[number];
      const Counts elsewhere{all.jobs - here.jobs, all.failed - here.failed};
      suspect.jobs += static_cast<std::size_t>(here.jobs);
      suspect.expected += here.jobs * static_cast<double>(elsewhere.failed) / elsewhere.jobs;
      for (std::size_t index = 0; index < kSpoiledShares.size(); ++index)
        users[all.uid].at(index) += log_odds(here, elsewhere, kSpoiledShares.at(index));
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
  std::vector<JobOutcomes::Class> classes_;  // Without the jobs that are explained.
  std::vector<bool> is_explained_;
};

void JobOutcomes::add(std::uint32_t job, std::int64_t uid, const std::set<std::string>& nodes,
                      bool has_failed) {
  // 1 node, 2 to 4, 5 to 16, and so on.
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
