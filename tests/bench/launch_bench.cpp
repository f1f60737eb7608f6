// Measures what the plugin and the recorder add to `srun true`.
#include "tests/bench/measure.h"
#include "tests/support/slurm_cluster.h"

namespace stepmortem::test {
namespace {

constexpr int kPairs = 100;

class Launcher {
 public:
  Launcher() {
    cluster_.sysfs("n1").add_infiniband_port("mlx5_0");
    cluster_.configure("RunDir=" + in_memory_.path("run"));
    cluster_.start(1);
    cluster_.start_recorder("n1");
  }

  std::string plugin() const {
    return format("required {} config={}\n", built("lib/stepmortem/spank_stepmortem.so"),
                  files().path("stepmortem.conf"));
  }

  // srun and slurmstepd read plugstack.conf each time that they start.
  double srun_ms(const std::string& plugins) const {
    files().write("plugstack.conf", "# The plugins under test\n" + plugins);
    const Cost cost = cost_of({built("daemons/run/srun"), "/bin/true"},
                              {"SLURM_CONF=" + files().path("slurm.conf"),
                               "LD_PRELOAD=" + built("tests/libloopback_only.so")});
    wait_until("the node is idle", [&] { return must(cluster_.run("squeue -h")).empty(); });
    return cost.wall_ms;
  }

  // Returns the time that each program spent in loading `plugins` and in their hooks.
  std::map<std::string, double> hooks_ms(const std::string& plugins) const {
    const auto stopwatch = [&](const char* side) {
      return format("required {}/libstopwatch_{}.so {}\n", built("tests"), side,
                    files().path("readings"));
    };
    files().remove("readings");
    srun_ms(stopwatch("before") + plugins + stopwatch("after"));
    std::string readings;
    wait_until("both stopwatches of both programs have reported",
               [&] { return words(readings = files().read("readings")).size() == 12; });
    const auto fields = words(readings);
    std::map<std::string, double> spent;
    for (std::size_t i = 0; i < fields.size(); i += 3) {
      const double sum_ms = std::stod(std::string(fields[i + 2])) / 1e6;
      spent[std::string(fields[i])] += fields[i + 1] == "after" ? sum_ms : -sum_ms;
    }
    return spent;
  }

  std::size_t steps_recorded() const {
    return std::stoul(must(cluster_.run("stepmortem list --all --node n1 | grep -c '^ *[0-9]'")));
  }

 private:
  const Scratch& files() const { return cluster_.files(); }
  Scratch in_memory_{"/dev/shm"};  // /run is in memory too.
  SlurmCluster cluster_;
};

void measure_launch(Scorecard& scorecard) {
  const Launcher launcher;
  std::map<std::string, std::vector<double>> added;
  std::vector<double> with;
  std::vector<double> without;
  std::vector<double> without_again;
  for (int pair = 0; pair < kPairs; ++pair) {
    const auto baseline = launcher.hooks_ms("");
    for (const auto& [program, ms] : launcher.hooks_ms(launcher.plugin())) {
      added[program].push_back(ms - baseline.at(program));
    }
    without.push_back(launcher.srun_ms(""));
    with.push_back(launcher.srun_ms(launcher.plugin()));
    without_again.push_back(launcher.srun_ms(""));
  }
  if (launcher.steps_recorded() != std::size_t{2} * kPairs) {
    throw std::runtime_error("the plugin did not run in exactly the steps that were to have it");
  }
  print(format("srun true: {:.1f} ms with the plugin; {:.1f} and {:.1f} ms in two series without\n",
               median(with), median(without), median(without_again)));
  without.insert(without.end(), without_again.begin(), without_again.end());
  scorecard.at_most("ratio of srun times", median(with) / median(without), 1.04);
  scorecard.at_most("ms that loading and hooks add to the step", median(added["slurmstepd"]), 1);
  print(format("ms that loading adds to srun itself: {:.2f}\n", median(added["srun"])));
}

}  // namespace
}  // namespace stepmortem::test

int main() {
  return stepmortem::test::run_benchmark(stepmortem::test::measure_launch);
}
