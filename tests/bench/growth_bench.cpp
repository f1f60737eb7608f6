// Measures what the commands cost as a spool, a node's history or a job's fabric grows. The
// argument may name another `stepmortem` to measure.
#include <fcntl.h>
#include <sys/stat.h>

#include "tests/bench/measure.h"
#include "tests/support/made_up_job.h"
#include "tests/support/shell.h"

namespace stepmortem::test {
namespace {

using namespace std::chrono_literals;

// Returns the run with the median CPU time.
Cost typical_cost(const std::string& command) {
  std::vector<Cost> costs(3);
  for (auto& cost : costs)
    cost = cost_of({"/bin/sh", "-c", format("exec {} > /dev/null", command)});
  std::sort(costs.begin(), costs.end(), [](auto& a, auto& b) { return a.cpu_ms < b.cpu_ms; });
  return costs[1];
}

// The node has eight ports, on the switches that follow `first_switch`. They are named as Mellanox
// names its switches.
Json eight_ports(int first_switch, int switches) {
  Json adapters;
  for (int index = 0; index < 8; ++index) {
    const int leaf = (first_switch + index) % switches;
    const auto device = format("mlx5_{}", index);
    const Json port = {{"device", device},
                       {"port", 1},
                       {"state", "ACTIVE"},
                       {"link_layer", "InfiniBand"},
                       {"rate_gbps", 400},
                       {"gid", format("fe80::b859:9f03:{:x}:{}", first_switch, index)},
                       {"counters", {{"symbol_error", 0}, {"link_downed", 0}}},
                       {"switch",
                        {{"name", format("MF0;leaf{}:MQM8700/U1", leaf)},
                         {"guid", format("0xb8599f03{:08x}", leaf)},
                         {"port", first_switch % 40}}}};
    adapters.push_back({{"name", device}, {"reading", "done"}, {"ports", Json::array({port})}});
  }
  return {{"adapters", adapters}};
}

void add_failed_node(MadeUpJob& job, int node, int nodes, int switches) {
  job.start(node, nodes);
  job.add(node, 0, "fabric", {{"at", "start"}, {"fabric", eight_ports(node, switches)}});
  job.exit(node, 5, 1 << 8);
  job.add(node, 5, "fabric", {{"at", "end"}, {"fabric", eight_ports(node, switches)}});
}

// Writes a thousand failed jobs a day up to now, and a finding of the health check with each. Job
// 17 is 16_0. Returns the options that name the spool.
std::string write_spool(const Scratch& files, std::uint32_t jobs) {
  const Duration now = wall_time();
  const Json finding = {{"kind", "port.errors"},
                        {"summary", std::string(120, 's')},
                        {"next", std::string(120, 'n')},
                        {"fields", eight_ports(1, 8).at("adapters").at(0).at("ports").at(0)}};
  for (std::uint32_t id = 1; id <= jobs; ++id) {
    const Duration ended = now - Duration(24h) / 1000 * (jobs - id);
    MadeUpJob job;
    job.job = id;
    job.start_us = (ended - 5s).count();
    MadeUpJob history = job;
    if (id == 17) job.add(1, 0, "step.start", {{"array_job", 16}, {"array_task", 0}});
    add_failed_node(job, 1, 1, 8);
    const timespec times[] = {{ended / 1s, 0}, {ended / 1s, 0}};
    const auto path = files.write(format("{}/jobs/{}/0.plugin-1.jsonl", jobs, id), job.text());
    if (utimensat(AT_FDCWD, path.c_str(), times, 0) != 0) throw std::runtime_error("utimensat");
    history.add(1, 0, "health.change", {{"status", "warn"}, {"findings", {finding, finding}}});
    files.write(format("{}/node/health-{}.jsonl", jobs, id), history.text());
  }
  return "--node cn1 --config " +
         files.write(format("{}.conf", jobs),
                     format("SpoolDir={0}/{1}\nRunDir={0}/run\n", files.path(), jobs));
}

void measure_spool(const std::string& program, Scorecard& scorecard) {
  const Scratch files("/dev/shm");
  const auto small = write_spool(files, 200);
  const auto large = write_spool(files, 20000);
  const auto cost = [&](const char* command, const std::string& spool) {
    return typical_cost(format("{} {} {}", program, command, spool));
  };
  const double of_small = cost("show 16_0", small).cpu_ms;
  scorecard.at_most(format("show 16_0 in 20,000 jobs, against 200 ({:.0f} ms)", of_small),
                    cost("show 16_0", large).cpu_ms / of_small, 2);
  const Cost whole = cost("list --json", large);
  for (const char* command : {"list -S now-1hour", "top -S now-1hour"}) {
    scorecard.at_most(format("{}, against listing all 20,000 ({:.0f} ms)", command, whole.cpu_ms),
                      cost(command, large).cpu_ms / whole.cpu_ms, 0.1);
  }
  scorecard.at_most("peak memory of list --json in MB", whole.peak_mb, 256);
  for (const char* command : {"node", "node --json"})
    scorecard.at_most(format("peak memory of {} in MB", command), cost(command, large).peak_mb,
                      256);
}

void measure_redaction(const std::string& program, int nodes, Scorecard& scorecard) {
  const Scratch files;
  MadeUpJob job;
  for (int node = 1; node <= nodes; ++node) add_failed_node(job, node, nodes, nodes / 2);
  const auto bundle = format("{} bundle --config /dev/null {} -o {}", program,
                             files.write("events", job.text()), files.path("b.tar.gz"));
  const double plain = typical_cost(bundle).cpu_ms;
  scorecard.at_most(
      format("--redact for {} nodes on {} switches, against a plain bundle ({:.0f} ms)", nodes,
             nodes / 2, plain),
      typical_cost(bundle + " --redact").cpu_ms / plain, 3);
}

}  // namespace
}  // namespace stepmortem::test

int main(int argc, char** argv) {
  using namespace stepmortem::test;
  return run_benchmark([&](Scorecard& scorecard) {
    const std::string program = argc > 1 ? argv[1] : built("bin/stepmortem");
    measure_spool(program, scorecard);
    for (const int nodes : {100, 2000}) measure_redaction(program, nodes, scorecard);
  });
}
