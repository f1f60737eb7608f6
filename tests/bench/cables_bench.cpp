// cables_bench [SEED] counts the Gets that watching the cables between switches costs, on 1,024
// simulated nodes under the real OpenSM, and how many of 100 faults get the right cable.
#include <random>

#include "common/base/files.h"
#include "common/base/hostlist.h"
#include "common/fabric/probe.h"
#include "tests/bench/measure.h"
#include "tests/support/simulated_fabric.h"

namespace stepmortem::test {
namespace {

// Each leaf has as many uplinks as nodes.
constexpr FatTree kTree{32, 32, 16, 2};
constexpr int kNodes = kTree.leaves * kTree.hosts_per_leaf;
constexpr int kUplinks = kTree.spines * kTree.cables_to_each_spine;
constexpr std::size_t kFaults = 100;
const auto kAllNodes = format("n[1-{}]", kNodes);

// This stands in for the recorder, of which ibsim cannot serve a thousand. It makes the same two
// calls as a step starts, and again as it fails.
int survey_as_recorder(const std::string& nodes) {
  const auto config = load_config({});
  for (const bool has_failed : {false, true}) {
    ExtraQueries queries;
    queries.switches = true;
    queries.administrator = has_failed;
    take_snapshot(*config, queries);
    queries.administrator = queries.switches = false;
    queries.uplinks = LeafSurvey{{expand_hostlist(nodes)}};
    take_snapshot(*config, queries);
  }
  return 0;
}

class CableBench {
 public:
  CableBench(Scorecard& scorecard, unsigned seed) : scorecard_(scorecard), random_(seed) {
    files_.write("conf", format("{0}RunDir={1}/run.%n\nSpoolDir={1}/spool.%n\n", fabric_.settings(),
                                files_.path()));
    on_nodes(kAllNodes, built("tests/group_member join"));
  }

  void measure_cost() {
    const double sweep = count_gets([&] { on_nodes("n1", built("daemons/run/ibqueryerrors")); });
    const double first = count_gets([&] { run_round(); });
    // A node's turns alternate, and its first one has asked the hourly control question.
    const double round =
        std::max(count_gets([&] { run_round(); }), count_gets([&] { run_round(); }));
    const auto fail_job = [&](const std::string& nodes) {
      const auto step_on = built("tests/cables_bench --step ");
      return count_gets([&] {
        on_nodes(nodes, step_on + quote(nodes));
        on_nodes("n1", step_on + "n1");  // This is the batch step.
      });
    };
    const double job = fail_job(kAllNodes);
    print(
        format("Gets on {} nodes: ibqueryerrors {}, first round of a boot {}, healthy round {}, "
               "job that fails on all nodes {}, and on two nodes {}\n",
               kNodes, sweep, first, round, job, fail_job("n[1,1024]")));
    scorecard_.at_most("healthy round / ibqueryerrors", round / sweep, 0.5);
    scorecard_.at_most("failed job / ibqueryerrors", job / sweep, 1);

    // A node asks only about its own leaf, so its cost does not grow with the fabric. The cost of
    // ibqueryerrors grows with the ports, and a third level of switches would add to it.
    const double scale = 10000.0 / kNodes;
    print(
        format("modelled for 10,000 nodes: healthy round {:.0f}, failed job {:.0f}, "
               "ibqueryerrors at least {:.0f}\n",
               round * scale, job * scale, sweep * scale));
  }

  void measure_accuracy() {
    std::vector<int> cables(static_cast<std::size_t>(kTree.leaves) * kUplinks);
    std::iota(cables.begin(), cables.end(), 0);
    std::shuffle(cables.begin(), cables.end(), random_);
    std::set<std::string> faulty;
    for (std::size_t index = 0; index < kFaults; ++index) {
      faulty.insert(spoil(cables[index]));
      // As many others get what a sound cable has.
      const auto [leaf, spine] = ends(cables[kFaults + index]);
      fabric_.set_counter(leaf.name, leaf.port, "PortXmitDiscards", pick(1, 60000));
      fabric_.set_counter(spine.name, spine.port, "SymbolErrorCounter", pick(1, 10));
    }
    for (int interval = 0; interval < 3; ++interval) run_round();

    const Json fleet =
        shell(format("cd {}; mkdir -p archive/nodes/0; for node in $(seq {}); do cp "
                     "run.n$node/report.* archive/nodes/0/n$node.report.jsonl; done; "
                     "echo ArchiveDir=$PWD/archive > login; echo SlurmBinDir=$PWD >> "
                     "login; stepmortem --config login fleet --json",
                     files_.path(), kNodes))
            .json();
    double wrong = 0;
    for (const Json& cable : fleet.at("bad_cables")) {
      const auto summary = text_at(cable, "summary");
      if (faulty.erase(summary.substr(0, summary.find(':'))) > 0) continue;
      print(format("wrong: {}\n", summary));
      ++wrong;
    }
    for (const auto& cable : faulty) print(format("missed: {}\n", cable));
    scorecard_.at_most("faults of 100 missed after three intervals",
                       static_cast<double>(faulty.size()), 5);
    scorecard_.at_most("sound cables named", wrong, 0);
  }

 private:
  int pick(int least, int most) { return std::uniform_int_distribution(least, most)(random_); }

  static std::pair<SwitchPort, SwitchPort> ends(int cable) {
    const int leaf = cable / kUplinks, uplink = cable % kUplinks;
    const int links = kTree.cables_to_each_spine;
    return {{"", format("leaf{}", leaf + 1), kTree.hosts_per_leaf + uplink + 1},
            {"", format("spine{}", uplink / links + 1), leaf * links + uplink % links + 1}};
  }

  // Gives the cable one of five faults, and returns its name.
  std::string spoil(int cable) {
    const auto [leaf, spine] = ends(cable);
    const SwitchPort& end = pick(0, 1) == 0 ? leaf : spine;
    switch (pick(1, 5)) {
      case 1:
        fabric_.set_counter(end.name, end.port, "SymbolErrorCounter", pick(200, 65535));
        break;
      case 2: fabric_.set_counter(end.name, end.port, "LinkDownedCounter", pick(1, 20)); break;
      case 3: fabric_.tell_simulator(format(R"(Unlink "{}"[{}])", end.name, end.port)); break;
      case 4: fabric_.narrow_link(leaf, spine); break;
      default: lossy_.push_back(end);
    }
    return format("{} to {}", describe(leaf), describe(spine));
  }

  // Two nodes run at a time.
  void on_nodes(const std::string& nodes, const std::string& command) const {
    const auto line = format("SLURMD_NODENAME=$SIM_HOST LD_PRELOAD=$LD_PRELOAD:{} {} > /dev/null",
                             built("tests/libdatagram_tap.so"), command);
    auto names = expand_hostlist(nodes);
    while (!names.empty()) {
      std::string batch;
      for (int count = 0; count < 32 && !names.empty(); ++count)
        batch += names.extract(names.begin()).value() + ' ';
      shell(
          format("export STEPMORTEM_CONF={0}/conf TAP_LOG={0}/tap; printf '%s\\n' {1} | xargs -P 2 "
                 "-I @ {2}",
                 files_.path(), batch, fabric_.on("@", "sh -c " + quote(line))));
    }
  }

  // Links lose packets only once the subnet manager has dealt with the other faults.
  void run_round() {
    for (const auto& end : std::exchange(lossy_, {})) {
      fabric_.set_counter(end.name, end.port, "PortRcvErrors", pick(200, 65535));
      fabric_.tell_simulator(format(R"(Error "{}"[{}] {})", end.name, end.port, pick(1, 30)));
    }
    on_nodes(kAllNodes, built("sbin/stepmortem-health --check-only"));
  }

  double count_gets(const std::function<void()>& work) const {
    files_.write("tap", "");
    work();
    return std::stod(must(shell("grep -c :0x1$ " + files_.path("tap"))));
  }

  Scorecard& scorecard_;
  std::mt19937 random_;
  Scratch files_{"/dev/shm"};
  SimulatedFabric fabric_{kTree};
  std::vector<SwitchPort> lossy_;
};

}  // namespace
}  // namespace stepmortem::test

int main(int argc, char** argv) {
  using namespace stepmortem::test;
  if (argc == 3) return survey_as_recorder(argv[2]);
  return run_benchmark([&](Scorecard& scorecard) {
    CableBench bench(scorecard, argc > 1 ? static_cast<unsigned>(std::stoul(argv[1])) : 1);
    bench.measure_cost();
    bench.measure_accuracy();
  });
}
