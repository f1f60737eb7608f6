#include "tests/support/simulated_week.h"

#include <algorithm>
#include <map>
#include <random>

#include "common/base/ranges.h"
#include "common/base/text.h"

namespace stepmortem::test {
namespace {

constexpr int kNodesForEachUser = 10;
constexpr int kNodesInARack = 40;

// The standard fixes the generator's numbers, and not those of its distributions.
class Dice {
 public:
  explicit Dice(unsigned seed) : numbers_(seed) {}
  double share() { return static_cast<double>(numbers_()) / 4294967296.0; }
  double between(double least, double most) { return least + share() * (most - least); }
  int below(int limit) { return static_cast<int>(share() * limit); }
  bool chance(double of) { return share() < of; }

 private:
  std::mt19937 numbers_;
};

struct SimulatedUser {
  double failure_rate;
  bool runs_large_jobs;
  int favourite_rack;  // It is negative if the user has none.
};

// The share of its jobs that each lemon makes fail.
using Spoils = std::map<int, double>;

Spoils plant_lemons(Dice& dice, int node_count, int lemon_count, double least, double most) {
  Spoils spoils;
  while (static_cast<int>(spoils.size()) < lemon_count)
    spoils[dice.below(node_count)] = dice.between(least, most);
  return spoils;
}

void run_on(int node, const Spoils& spoils, Dice& dice, JobOutcome& job) {
  job.nodes.insert(format("cn{}", node));
  if (const auto lemon = spoils.find(node); lemon != spoils.end())
    job.has_failed |= dice.chance(lemon->second);
}

SimulatedWeek make_week(const Spoils& spoils, std::vector<JobOutcome> jobs) {
  SimulatedWeek week{{}, std::move(jobs)};
  for (const auto& [node, share] : spoils) week.lemons.insert(format("cn{}", node));
  std::uint32_t id = 0;
  for (auto& job : week.jobs) job.job = ++id;
  return week;
}

double draw_failure_rate(Dice& dice) {
  return dice.chance(0.15) ? dice.between(0.4, 0.95) : dice.between(0.01, 0.12);
}

// Makes the jobs of users who have a few nodes to themselves. Times are fractions of the week.
class OwnedNodes {
 public:
  OwnedNodes(Dice& dice, const Spoils& spoils, int node_count) : dice_(dice), spoils_(spoils) {
    for (int first = 0; first < node_count;) {
      const int count = std::min(4 + dice.below(13), node_count - first);
      for (int left = 1 + dice.below(3); left > 0; --left) {
        const auto uid = 1000 + static_cast<std::int64_t>(programs_.size());
        const bool has_one_name = dice.chance(0.3);
        for (const char* name : {"prepare", "solve", "plot"}) {
          programs_.push_back({uid, has_one_name ? "wrap" : name, draw_failure_rate(dice), first,
                               count, dice.chance(0.15) ? 2 + dice.below(3) : 1,
                               dice.chance(0.05) ? dice.below(count) : -1});
        }
      }
      first += count;
    }
  }

  std::vector<JobOutcome> run(int job_count) {
    while (static_cast<int>(jobs_.size()) < job_count)
      submit(programs_[static_cast<std::size_t>(dice_.below(static_cast<int>(programs_.size())))]);
    sort_by(jobs_, [](const auto& one) { return one.first; });
    return transformed(jobs_, [](auto& one) { return std::move(one.second); });
  }

 private:
  struct Program {
    std::int64_t uid;
    std::string name;
    double failure_rate;
    int first_node, node_count, size;
    int own_node;  // If it is not negative, the program always asks for that node.
  };

  // Slurm fills the first nodes first, so the last ones run few jobs.
  int pick_node(const Program& program) {
    if (program.own_node >= 0) return program.own_node;
    return static_cast<int>(std::min(dice_.share(), dice_.share()) * program.node_count);
  }

  void submit(const Program& program) {
    const double start = dice_.share();
    if (dice_.chance(0.02)) return debug(program, start);
    const int count = dice_.chance(0.1) ? 5 + dice_.below(40) : 1;
    std::optional<std::int64_t> array;
    if (count > 1 && dice_.chance(0.7)) array = ++arrays_;
    // Broken tasks fail fast, so they all get the same node. Half of the time only the later tasks
    // are broken, and the others complete elsewhere.
    const int first_broken = count == 1 || !dice_.chance(0.15) ? count
                             : dice_.chance(0.5)               ? 0
                                                               : dice_.below(count);
    const int hole = pick_node(program);
    for (int task = 0; task < count; ++task) {
      const bool is_broken = task >= first_broken;
      add(program, start + task * 0.0005, is_broken ? hole : pick_node(program), is_broken, array);
    }
  }

  // A user tries again and again for hours, and mostly gets the node that has just become free.
  void debug(const Program& program, double start) {
    const int usual = pick_node(program);
    for (int attempt = 3 + dice_.below(10); attempt > 0; --attempt)
      add(program, start + attempt * 0.003, dice_.chance(0.8) ? usual : pick_node(program), true,
          {});
  }

  void add(const Program& program, double time, int node, bool is_broken,
           std::optional<std::int64_t> array) {
    JobOutcome job{
        0, program.uid, {}, is_broken || dice_.chance(program.failure_rate), program.name, array};
    for (int next = 0; next < program.size; ++next)
      run_on(program.first_node + (node + next) % program.node_count, spoils_, dice_, job);
    jobs_.emplace_back(time, std::move(job));
  }

  Dice& dice_;
  const Spoils& spoils_;
  std::vector<Program> programs_;
  std::vector<std::pair<double, JobOutcome>> jobs_;
  std::int64_t arrays_ = 0;
};

}  // namespace

SimulatedWeek SimulatedWeek::of_owned_nodes(unsigned seed, int node_count, int job_count,
                                            int lemon_count) {
  Dice dice(seed);
  const Spoils spoils = plant_lemons(dice, node_count, lemon_count, 0.85, 1);
  return make_week(spoils, OwnedNodes(dice, spoils, node_count).run(job_count));
}

SimulatedWeek SimulatedWeek::of_shared_nodes(unsigned seed, int node_count, int job_count,
                                             int lemon_count) {
  Dice dice(seed);
  const Spoils spoils = plant_lemons(dice, node_count, lemon_count, 0.2, 0.6);
  std::vector<JobOutcome> jobs;
  std::vector<SimulatedUser> users;
  users.reserve(static_cast<std::size_t>(node_count / kNodesForEachUser));
  for (int user = 0; user < node_count / kNodesForEachUser; ++user) {
    users.push_back({draw_failure_rate(dice), dice.chance(0.3),
                     dice.chance(0.3) ? dice.below(node_count / kNodesInARack) : -1});
  }

  while (static_cast<int>(jobs.size()) < job_count) {
    // A few users submit most jobs.
    const auto uid =
        static_cast<std::size_t>(dice.share() * dice.share() * static_cast<double>(users.size()));
    const SimulatedUser& user = users[uid];
    const int size =
        user.runs_large_jobs ? 1 << static_cast<int>(dice.share() * dice.share() * 9) : 1;
    const int first = user.favourite_rack >= 0 && dice.chance(0.7)
                          ? user.favourite_rack * kNodesInARack + dice.below(kNodesInARack)
                          : dice.below(node_count);
    // A broken array fails fast, so its tasks all get the same node.
    const bool is_burst = size == 1 && dice.chance(0.005);
    JobOutcome job{0, static_cast<std::int64_t>(1000 + uid)};
    job.has_failed = is_burst || dice.chance(user.failure_rate) || dice.chance(size * 0.001);
    // Slurm prefers neighbours, but some are taken.
    for (int node = first; static_cast<int>(job.nodes.size()) < size;
         node = (node + 1 + dice.below(2)) % node_count)
      run_on(node, spoils, dice, job);
    jobs.insert(jobs.end(), static_cast<std::size_t>(is_burst ? 5 + dice.below(40) : 1), job);
  }
  return make_week(spoils, std::move(jobs));
}

std::vector<Suspect> SimulatedWeek::find_suspects() const {
  JobOutcomes outcomes;
  for (const auto& job : jobs) outcomes.add(job);
  return outcomes.find_suspects();
}

void SearchScore::add(const SimulatedWeek& week) {
  std::set<std::string> nodes;
  for (const auto& suspect : week.find_suspects())
    nodes.insert(suspect.nodes.begin(), suspect.nodes.end());
  std::size_t found = 0;
  for (const auto& node : nodes) found += week.lemons.count(node);
  lemons += week.lemons.size();
  named += nodes.size();
  right += found;
  weeks_with_suspects += nodes.empty() ? 0U : 1U;
  if (!week.lemons.empty())
    worst_recall = std::min(worst_recall,
                            static_cast<double>(found) / static_cast<double>(week.lemons.size()));
}

}  // namespace stepmortem::test
