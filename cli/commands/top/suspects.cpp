#include "cli/commands/top/suspects.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "cli/summary/text_shape.h"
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
// The second test looks for a node that makes this fraction of its jobs fail.
constexpr double kNearlyAll = 0.9;
// It needs this many separate failures, because a user may be unlucky twice in ways that no rate
// foretells.
constexpr std::size_t kFewestSeparateFailures = 3;
// In the place of an array, this stands for all jobs of a series.
constexpr std::int64_t kWholeSeries = -1;

using Counts = JobOutcomes::Counts;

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

// Tells whether a job of some group completed between two failures. Ids give the order, since the
// times at which jobs ended would put quick failures before the slow jobs that began with them.
class Completions {
 public:
  // A series, and perhaps an array within it.
  using Group = std::pair<std::uint32_t, std::int64_t>;
  // Failures with no completion between them are in the same gap.
  using Gap = std::pair<Group, std::ptrdiff_t>;

  void add(Group group, std::uint32_t job) { jobs_.emplace_back(group, job); }
  void sort() { std::sort(jobs_.begin(), jobs_.end()); }
  Gap gap_of(Group group, std::uint32_t job) const {
    return {group,
            std::lower_bound(jobs_.begin(), jobs_.end(), std::pair(group, job)) - jobs_.begin()};
  }

 private:
  std::vector<std::pair<Group, std::uint32_t>> jobs_;
};

// A large job that fails counts as a failure on all of its nodes. So the search takes the likeliest
// suspect first, and that node's jobs then no longer count against the other nodes.
class SuspectSearch {
 public:
  explicit SuspectSearch(const JobOutcomes& outcomes)
      : outcomes_(outcomes),
        classes_(outcomes.classes_),
        series_(outcomes.series_),
        is_explained_(outcomes.jobs_.size()) {
    for (const auto& job : outcomes.jobs_) {
      if (job.has_failed) continue;
      completions_.add({job.in_series, job.array}, job.id);
      completions_.add({job.in_series, kWholeSeries}, job.id);
    }
    completions_.sort();
  }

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
    bool stands_out = false;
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
      const auto* best = first_of(
          candidates, [&](const Scored& one) { return one.odds >= least && one.stands_out; });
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
      counts[job.in_class].add(job.has_failed);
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
    Scored scored{&node, suspect, sum - std::log(total.size()), stands_out(suspect)};
    if (const double odds = odds_that_nearly_all_fail(node); odds > std::max(scored.odds, 0.0)) {
      scored.odds = odds;
      scored.stands_out = true;
    }
    return scored;
  }

  // Returns the logarithm of the second test's odds, or 0 if there are too few failures for it.
  double odds_that_nearly_all_fail(const Node& node) const {
    struct Tally {
      Counts all, separate;
    };
    std::map<std::uint32_t, Tally> by_class, by_series;
    std::map<std::uint32_t, int> jobs_of_series;
    for (const auto index : node.second)
      jobs_of_series[outcomes_.jobs_[index].in_series] += is_explained_[index] ? 0 : 1;
    std::set<Completions::Gap> gaps;
    const auto opens_gap = [&](const JobOutcomes::Job& job, std::int64_t array) {
      return gaps.insert(completions_.gap_of({job.in_series, array}, job.id)).second;
    };
    std::size_t separate_failures = 0;
    for (const auto index : node.second) {
      if (is_explained_[index]) continue;
      const auto& job = outcomes_.jobs_[index];
      const bool ran_elsewhere = series_[job.in_series].jobs > jobs_of_series[job.in_series];
      const bool is_separate = !job.has_failed || (ran_elsewhere && opens_gap(job, job.array) &&
                                                   opens_gap(job, kWholeSeries));
      separate_failures += job.has_failed && is_separate ? 1U : 0U;
      for (Tally* tally : {&by_class[job.in_class], &by_series[job.in_series]}) {
        tally->all.add(job.has_failed);
        if (is_separate) tally->separate.add(job.has_failed);
      }
    }
    if (separate_failures < kFewestSeparateFailures) return 0;
    const auto odds_against = [](const auto& tallies, const auto& totals) {
      double odds = 0;
      for (const auto& [number, here] : tallies) {
        const Counts elsewhere{totals[number].jobs - here.all.jobs,
                               totals[number].failed - here.all.failed};
        odds += log_odds(here.separate, elsewhere, kNearlyAll);
      }
      return odds;
    };
    // A short series may have been lucky elsewhere, so the user's other jobs must agree.
    return std::min(odds_against(by_series, series_), odds_against(by_class, classes_));
  }

  void set_aside(const Node& node) {
    for (const auto index : node.second) {
      if (is_explained_[index]) continue;
      is_explained_[index] = true;
      const auto& job = outcomes_.jobs_[index];
      classes_[job.in_class].add(job.has_failed, -1);
      series_[job.in_series].add(job.has_failed, -1);
    }
  }

  const JobOutcomes& outcomes_;
  // The counts leave out the jobs of the suspects found so far.
  std::vector<JobOutcomes::Class> classes_;
  std::vector<Counts> series_;
  std::vector<bool> is_explained_;
  Completions completions_;
};

void JobOutcomes::add(const JobOutcome& outcome) {
  // The size classes are 1 node, 2 to 4 nodes, 5 to 16, and so on.
  int size = 0;
  for (std::size_t most = 1; most < outcome.nodes.size(); most *= 4) ++size;
  const auto in_class =
      class_numbers_.try_emplace({outcome.uid, size}, classes_.size()).first->second;
  if (in_class == classes_.size()) classes_.push_back({{}, outcome.uid});
  classes_[in_class].add(outcome.has_failed);

  const std::pair key(in_class, shape_of(outcome.name));
  const auto in_series = series_numbers_.try_emplace(key, series_.size()).first->second;
  if (in_series == series_.size()) series_.emplace_back();
  series_[in_series].add(outcome.has_failed);

  for (const auto& node : outcome.nodes)
    jobs_by_node_[node].push_back(static_cast<std::uint32_t>(jobs_.size()));
  jobs_.push_back(
      {outcome.job, in_class, in_series, outcome.has_failed, outcome.array.value_or(0)});
}

std::vector<Suspect> JobOutcomes::find_suspects() const {
  return SuspectSearch(*this).run();
}

}  // namespace stepmortem
