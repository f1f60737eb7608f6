// Measures what taking the stacks of tasks costs a job and its node. It needs root.
#include <csignal>

#include "common/base/files.h"
#include "tests/bench/measure.h"
#include "tests/support/slurm_cluster.h"

namespace stepmortem::test {
namespace {

using namespace std::chrono_literals;

double seconds(Duration span) {
  return std::chrono::duration<double>(span).count();
}

class Node : public SlurmCluster {
 public:
  Node() {
    sysfs("n1").add_infiniband_port("mlx5_0");
    start(1);
    start_recorder("n1");
  }

  double time_of(const std::string& work, bool with_stacks) {
    configure(with_stacks ? "TaskStacks=yes" : "TaskStacks=no");
    start_recorder("n1");
    return std::stod(must(run("srun env -u LD_PRELOAD " + work)));
  }

  double recorder_figure(const std::string& file, const std::string& awk) const {
    return std::stod(must(run(format("awk '{}' /proc/{}/{}", awk, recorder("n1"), file))));
  }
  double recorder_cpu_seconds() const { return recorder_figure("schedstat", "{ print $1 }") / 1e9; }
  double recorder_wake_ups() const {
    return recorder_figure("status", "/^voluntary/ { print $2 }");
  }
};

// The noise is how far two series without stacks are apart, at the upper quartile.
void measure_slowdown(Node& node, const std::string& work, double target, Scorecard& scorecard) {
  constexpr std::size_t kRounds = 15;
  std::vector<double> ratios;
  std::vector<double> noises;
  for (std::size_t round = 0; round < kRounds; ++round) {
    const double before = node.time_of(work, false);
    const double with = node.time_of(work, true);
    const double after = node.time_of(work, false);
    ratios.push_back(2 * with / (before + after));
    noises.push_back(std::max(before / after, after / before));
  }
  std::sort(noises.begin(), noises.end());
  const double noise = noises[kRounds * 3 / 4];
  scorecard.at_most(format("{}, against no stacks (noise {:.3f})", work, noise), median(ratios),
                    target > 0 ? target : noise);
}

void measure_recorder(Node& node, Scorecard& scorecard) {
  constexpr auto kSpan = 20s;
  node.time_of("workload exec 5000", true);
  node.run("srun -n64 --overcommit crasher");
  const int job = node.submit("-o out", "workload compute 1000000");
  sleep_for(3s);
  const double cpu = node.recorder_cpu_seconds();
  sleep_for(kSpan);
  scorecard.at_most("% of a core while a job computes",
                    (node.recorder_cpu_seconds() - cpu) / seconds(kSpan) * 100, 0.05);
  must(node.run(format("scancel {}", job)));
  node.summary_of(job);
  sleep_for(5s);
  const double wake_ups = node.recorder_wake_ups();
  sleep_for(kSpan);
  scorecard.at_most("wake-ups in 20 idle seconds", node.recorder_wake_ups() - wake_ups, 0);
  const double rings_mb = node.recorder_figure("smaps",
                                               "/^[0-9a-f]+-/ { ring = /perf_event/ } ring && "
                                               "/^Size/ { sum += $2 } END { print sum / 1024 }");
  scorecard.at_most("MB of rings for each CPU",
                    rings_mb / std::stod(must(shell("getconf _NPROCESSORS_ONLN"))), 1);
  scorecard.at_most("most MB resident, rings included",
                    node.recorder_figure("status", "/^VmHWM/ { print $2 / 1024 }"), 16);
}

void measure_time_to_stack(Node& node, Scorecard& scorecard) {
  const auto start_crasher = [&](const std::string& command) {
    must(node.run("rm -f go waiting over core*"));
    auto running = node.run_in_background("export WAIT_FOR=go; " + command);
    wait_until("it has 2 GB", [&] { return path_exists(node.files().path("waiting")); });
    node.files().write("go", "");
    return running;
  };
  std::vector<double> ours;
  std::vector<double> by_core;
  for (int round = 0; round < 3; ++round) {
    const auto job =
        start_crasher("srun sh -c 'echo $SLURM_JOB_ID > job; exec crasher large 2048'");
    const Json crash =
        node.wait_for_events(std::stoi(node.files().read("job")), "task.crash", 1)[0];
    ours.push_back(seconds(*clock_at(crash, "time_us") - *clock_at(crash, "at_us")));
    const auto debugged = start_crasher(
        "ulimit -c unlimited; crasher large 2048; gdb -batch -ex bt crasher core* | grep "
        "update_cell && touch over");
    const Duration crashed = uptime();
    wait_until("gdb has the stack", [&] { return path_exists(node.files().path("over")); });
    by_core.push_back(seconds(uptime() - crashed));
  }
  print(format("2 GB process: stack after {:.0f} ms; by core file and gdb {:.0f} ms\n",
               median(ours) * 1e3, median(by_core) * 1e3));
  scorecard.at_most("time to the stack, against core file and gdb", median(ours) / median(by_core),
                    0.1);
}

// A container's mounts end with its last process, so the recorder must be quicker than that exit.
void measure_last_process_of_container(Node& node, Scorecard& scorecard) {
  constexpr int kRounds = 20;
  must(node.run("mkdir inside"));
  int lost = 0;
  for (int round = 0; round < kRounds; ++round) {
    const Ran job = node.run(
        "srun unshare --mount sh -c 'mount -t tmpfs none inside; cp $(command -v crasher) inside; "
        "exec inside/crasher large 100'");
    if (!contains(job.err, "update_cell")) ++lost;
  }
  scorecard.at_most("share of stacks lost with a container's last process, of 100 MB",
                    static_cast<double>(lost) / kRounds, 0.1);
}

void measure_stacks(Scorecard& scorecard) {
  Node node;
  measure_slowdown(node, "workload compute 300", 0, scorecard);
  measure_slowdown(node, "taskset 1 workload pingpong 200000", 0, scorecard);
  measure_slowdown(node, "workload exec 5000", 1.10, scorecard);
  measure_recorder(node, scorecard);
  measure_time_to_stack(node, scorecard);
  measure_last_process_of_container(node, scorecard);
}

}  // namespace
}  // namespace stepmortem::test

int main() {
  return stepmortem::test::run_benchmark(stepmortem::test::measure_stacks);
}
