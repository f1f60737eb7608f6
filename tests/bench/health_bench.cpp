// health_bench [TREE] measures a steady, healthy run of the health check. TREE is a copy of a
// node's /sys/class/infiniband. Without it, eight made-up adapters are used.
#include <filesystem>

#include "tests/bench/measure.h"
#include "tests/support/slurm_cluster.h"

namespace stepmortem::test {
namespace {

void measure_health_check(Scorecard& scorecard, const char* captured_tree) {
  const Scratch in_memory("/dev/shm");  // /run is in memory too.
  SlurmCluster cluster;
  cluster.configure("RunDir=" + in_memory.path("run"));
  cluster.start(1);
  const std::string tree = cluster.sysfs("n1").root() + "/sys/class/infiniband";
  if (captured_tree) {
    must(shell(format("mkdir -p {0} && cp -r {1}/. {0}", tree, quote(captured_tree))));
    // A full counter would be a warning.
    must(shell(format("sed -i s/^255$/0/ {}/*/ports/*/counters/link_downed", tree)));
  } else {
    for (int i = 0; i < 8; ++i) cluster.sysfs("n1").add_infiniband_port(format("mlx5_{}", i));
  }
  // The first run of a boot asks the controller whether the node has a drain of ours.
  must(cluster.run_health_check("n1"));
  must(cluster.run("stepmortem-health --node n1 --check-only"));

  std::vector<double> check_ms;
  std::vector<double> reader_ms;
  double peak_mb = 0;
  for (int pair = 0; pair < 200; ++pair) {
    const Cost check = cost_of(
        {built("sbin/stepmortem-health"), "--config", cluster.files().path("stepmortem.conf")},
        {"SLURMD_NODENAME=n1"});
    check_ms.push_back(check.cpu_ms);
    peak_mb = std::max(peak_mb, check.peak_mb);
    reader_ms.push_back(cost_of({built("tests/read_tree"), tree}).cpu_ms);
  }
  print(format("health check {:.2f} ms of CPU, bare reader {:.2f} ms\n", median(check_ms),
               median(reader_ms)));
  // A made-up adapter has few of a real one's files, which flatters the reader.
  if (captured_tree) scorecard.at_most("CPU ratio", median(check_ms) / median(reader_ms), 2);
  scorecard.at_most("peak memory in MB", peak_mb, 16);
}

}  // namespace
}  // namespace stepmortem::test

int main(int argc, char** argv) {
  using namespace stepmortem::test;
  return run_benchmark(
      [&](Scorecard& scorecard) { measure_health_check(scorecard, argc > 1 ? argv[1] : nullptr); });
}
