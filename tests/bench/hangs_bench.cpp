// Measures what it costs to sample the stacks of a running job. It needs root.
#include <fstream>

#include "cli/remote/node_answers.h"
#include "common/base/child.h"
#include "common/events/stack_events.h"
#include "tests/bench/measure.h"
#include "tests/support/slurm_cluster.h"

namespace stepmortem::test {
namespace {

constexpr int kRanksOnANode = 64;

class MpiNode : public SlurmCluster {
 public:
  MpiNode() {
    start(1);
    start_recorder("n1");
  }

  // Ranks spin while they wait, and there are more of them than CPUs.
  int start_mpi(int ranks, const std::string& program) const {
    const int job = submit(
        "-o out.%j",
        format(". {}; nice -n 19 mpirun --oversubscribe --mca mpi_yield_when_idle 1 -n {} {}",
               source("tests/support/testbed/mpi.sh"), ranks, program));
    wait_until("it runs", [&] { return contains(files().read(format("out.{}", job)), "running"); });
    return job;
  }

  double seconds_for(const std::string& command) const {
    const Duration started = uptime();
    must(run(command));
    return std::chrono::duration<double>(uptime() - started).count();
  }
};

// Returns the node's answer.
event::NodeStacks measure_against_gdb(MpiNode& node, Scorecard& scorecard) {
  const int job = node.start_mpi(kRanksOnANode, "deadlock");
  const auto sample = format("stepmortem stacks {} | grep '^63 ranks wait in MPI_Barrier'", job);
  wait_until("all ranks are seen", [&] { return node.run(sample).status == 0; });
  std::vector<double> times(5);
  for (double& time : times) time = node.seconds_for(sample);
  event::NodeStacks answer;
  AnswerJoiner joiner([&](const std::string& /*node*/, std::string_view text) {
    answer = decode_answer<event::NodeStacks>(text).value_or({});
  });
  const auto lines = must(node.run(format("stepmortem stacks {} --here --node n1", job)));
  for (const auto line : split(lines, '\n')) joiner.add(line);

  const auto* rank = first_of(answer.seen.groups, [](auto& group) { return !group.ranks.empty(); });
  const auto process = rank ? read_process_status(rank->pid) : std::nullopt;
  if (!process) throw std::runtime_error("the answer has no rank");
  // This is done in parts, because a command has a deadline.
  double by_gdb = 0;
  const auto ranks = must(node.run(format("pgrep --parent {}", process->parent)));
  for (const auto pid : words(ranks))
    by_gdb +=
        node.seconds_for(format("gdb -batch -p {} -ex 'thread apply all bt' | grep main", pid));
  print(
      format("{} ranks: {:.2f} s; by gdb {:.1f} s\n", words(ranks).size(), median(times), by_gdb));
  scorecard.at_most("time, against gdb", median(times) / by_gdb, 0.1);
  must(node.run(format("scancel {}", job)));
  node.wait_for_job_to_end(job);
  return answer;
}

std::string command_to_merge(const Scratch& files, const event::NodeStacks& one_node, int nodes) {
  const auto path = files.path(format("{}-answers", nodes));
  std::ofstream stream(path);
  for (int node = 0; node < nodes; ++node) {
    event::NodeStacks answer = one_node;
    for (auto& group : answer.seen.groups) {
      for (const int rank : std::exchange(group.ranks, {}))
        group.ranks.insert(rank + node * kRanksOnANode);
    }
    stream << to_answer_lines(format("cn{}", node), trim(encode_answer(Result(answer))));
  }
  return format("{} stacks --config /dev/null --json - < {}", built("bin/stepmortem"), path);
}

void measure_merge(const event::NodeStacks& one_node, Scorecard& scorecard) {
  const Scratch files;
  const auto costs = median_costs(
      {command_to_merge(files, one_node, 1000), command_to_merge(files, one_node, 10000)});
  const Cost &small = costs[0], &large = costs[1];
  print(format("10,000 nodes of 64 ranks: {:.0f} ms\n", large.cpu_ms));
  scorecard.at_most("time for each node, against 1,000 nodes", large.cpu_ms / small.cpu_ms / 10,
                    1.25);
  scorecard.at_most("peak memory in MB", large.peak_mb, 256);
}

// The job has one rank, so that the sampling has a CPU of its own, and only its effect on the job
// is measured.
void measure_hundred_samples(MpiNode& node, Scorecard& scorecard) {
  const auto seconds_with = [&](int samples, long rounds) {
    const int job = node.start_mpi(1, format("deadlock solve {}", rounds));
    for (int sample = 0; sample < samples; ++sample)
      must(node.run(format("stepmortem stacks {} --here --node n1 | grep solve", job)));
    node.wait_for_job_to_end(job);
    return std::stod(std::string(value_after(node.files().read(format("out.{}", job)), "seconds")));
  };
  constexpr long kTrialRounds = 50000;
  constexpr double kSeconds = 50;
  const auto rounds = std::lround(kTrialRounds * kSeconds / seconds_with(0, kTrialRounds));
  const double before = seconds_with(0, rounds);
  const double with = seconds_with(100, rounds);
  const double after = seconds_with(0, rounds);
  const double noise = std::max(before / after, after / before);
  scorecard.at_most(format("run time under 100 samples, against none (noise {:.3f})", noise),
                    2 * with / (before + after), std::max(noise, 1.03));
}

void measure_hangs(Scorecard& scorecard) {
  MpiNode node;
  measure_merge(measure_against_gdb(node, scorecard), scorecard);
  measure_hundred_samples(node, scorecard);
}

}  // namespace
}  // namespace stepmortem::test

int main() {
  return stepmortem::test::run_benchmark(stepmortem::test::measure_hangs);
}
