#include "tests/support/simulated_week.h"

#include <map>
#include <random>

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

}  // namespace

SimulatedWeek::SimulatedWeek(unsigned seed, int node_count, int job_count, int lemon_count) {
  Dice dice(seed);
  std::map<int, double> spoils;
  while (static_cast<int>(spoils.size()) < lemon_count)
    spoils[dice.below(node_count)] = dice.between(0.2, 0.6);
  for (const auto& [node, share] : spoils) lemons.insert(format("cn{}", node));
  std::vector<SimulatedUser> users;
  users.reserve(static_cast<std::size_t>(node_count / kNodesForEachUser));
  for (int user = 0; user < node_count / kNodesForEachUser; ++user) {
    users.push_back({dice.chance(0.15) ? dice.between(0.4, 0.95) : dice.between(0.01, 0.12),
                     dice.chance(0.3),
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
    SimulatedJob job{static_cast<std::int64_t>(1000 + uid)};
    job.has_failed = is_burst || dice.chance(user.failure_rate) || dice.chance(size * 0.001);
    // Slurm prefers neighbours, but some are taken.
    for (int node = first; static_cast<int>(job.nodes.size()) < size;
         node = (node + 1 + dice.below(2)) % node_count) {
      job.nodes.insert(format("cn{}", node));
      if (const auto lemon = spoils.find(node); lemon != spoils.end())
        job.has_failed |= dice.chance(lemon->second);
    }
    jobs.insert(jobs.end(), static_cast<std::size_t>(is_burst ? 5 + dice.below(40) : 1), job);
  }
}

std::vector<Suspect> SimulatedWeek::find_suspects() const {
  JobOutcomes outcomes;
  std::uint32_t id = 0;
  for (const auto& job : jobs) outcomes.add(++id, job.uid, job.nodes, job.has_failed);
  return outcomes.find_suspects();
}

}  // namespace stepmortem::test
