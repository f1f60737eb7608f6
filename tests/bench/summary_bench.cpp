// Measures `stepmortem show` and `bundle` on a job of many nodes, and on an archive of many jobs.
#include <fstream>

#include "common/events/archive_layout.h"
#include "tests/bench/measure.h"
#include "tests/support/made_up_job.h"
#include "tests/support/slurm_cluster.h"

namespace stepmortem::test {
namespace {

using namespace std::chrono_literals;

// Returns what a real node records of a step whose four tasks crash.
std::vector<Json> record_one_node(int ports) {
  SlurmCluster cluster;
  for (int index = 0; index < ports; ++index) {
    const auto port = cluster.sysfs("n1").add_infiniband_port(format("mlx5_{}", index));
    for (const char* counter :
         {"counters/port_rcv_errors", "counters/link_error_recovery", "counters/port_xmit_discards",
          "counters/local_link_integrity_errors", "counters/VL15_dropped",
          "hw_counters/out_of_buffer", "hw_counters/local_ack_timeout_err",
          "hw_counters/packet_seq_err", "hw_counters/req_cqe_error"}) {
      port.set(counter, "3");
    }
  }
  if (ports > 0) cluster.sysfs("n1").add_ipoib("ib0", "mlx5_0");
  cluster.start(1);
  cluster.start_recorder("n1");
  cluster.run("srun -n4 crasher");
  cluster.summary_of(1);
  return cluster.events(1);
}

// Writes the events as clush gives them: 64 nodes at a time, with their lines interleaved.
std::string write_large_job(const Scratch& files, const std::vector<Json>& one_node, int nodes) {
  constexpr int kFanOut = 64;
  auto path = files.path(format("{}-nodes", nodes));
  std::ofstream stream(path);
  for (int first = 0; first < nodes; first += kFanOut) {
    for (Json event : one_node) {
      const Json original = event;
      for (int node = first; node < std::min(nodes, first + kFanOut); ++node) {
        event["node"] = format("cn{}", node);
        for (const auto& [key, stride] :
             {std::pair("rank", 4), {"pid", 7}, {"tid", 7}, {"task", 7}, {"time_us", 1}}) {
          if (original.contains(key))
            event[key] = original[key].get<std::int64_t>() + std::int64_t{stride} * node;
        }
        stream << to_line(event) << '\n';
      }
    }
  }
  return path;
}

// Returns the path of its events.
std::string measure_show(Scorecard& scorecard, const Scratch& files, int ports) {
  const auto one_node = record_one_node(ports);
  const auto show = built("bin/stepmortem") + " show --config /dev/null - < ";
  auto stream = write_large_job(files, one_node, 10000);
  const auto costs = median_costs(
      {show + write_large_job(files, one_node, 1000), show + stream, "jq -c . < " + stream});
  const Cost &small = costs[0], &large = costs[1], &jq = costs[2];
  print(format("10,000 nodes with {} ports, {}: show {:.0f} ms, jq {:.0f} ms\n", ports,
               words(must(shell("du -h " + stream)))[0], large.wall_ms, jq.wall_ms));
  scorecard.at_most("time, against jq", large.wall_ms / jq.wall_ms, 0.1);
  scorecard.at_most("peak memory in MB", large.peak_mb, 256);
  scorecard.at_most("time for each node, against 1,000 nodes", large.wall_ms / small.wall_ms / 10,
                    1.25);
  return stream;
}

void measure_large_job(Scorecard& scorecard) {
  const Scratch files;
  measure_show(scorecard, files, 0);
  const auto stream = measure_show(scorecard, files, 8);
  const auto bundle = "bundle -o " + files.path("b.tar.gz");
  for (const auto& [name, command] :
       {std::pair<std::string, std::string>("show --json", "show --json"),
        {"bundle", bundle},
        {"bundle --redact", bundle + " --redact"}}) {
    const Cost cost = cost_of({"/bin/sh", "-c",
                               format("exec {} {} --config /dev/null - < {} > /dev/null",
                                      built("bin/stepmortem"), command, stream)});
    scorecard.at_most(format("peak memory of {} in MB ({:.0f} ms)", name, cost.wall_ms),
                      cost.peak_mb, 256);
  }
}

// Writes a thousand jobs a day, up to today. Returns the option that names the configuration.
std::string write_archive(const Scratch& files, std::uint32_t jobs) {
  constexpr std::uint32_t kLastJob = 100000;
  Config config;
  config.archive_dir = std::to_string(jobs);
  for (std::uint32_t age = 0; age < jobs; ++age) {
    MadeUpJob job;
    job.job = kLastJob - age;
    const Duration ended = wall_time() - Duration(24h) / 1000 * age;
    job.start_us = (ended - 5s).count();
    job.start(1, 1);
    job.exit(1, 5, 1 << 8);
    files.write(archived::job_directory(config, job.job) + "/0/cn1.0.jsonl", job.text());
    files.write(
        format("{}/{}/{}", archived::index_directory(config), archived::index_slot(ended), job.job),
        "");
  }
  return "--config " + files.write(format("{}.conf", jobs),
                                   format("ArchiveDir={}\nSpoolDir={}\n",
                                          files.path(config.archive_dir), files.path("none")));
}

void measure_large_archive(Scorecard& scorecard) {
  const Scratch files("/dev/shm");
  const auto small = write_archive(files, 1000);
  const auto large = write_archive(files, 100000);
  for (const char* command : {"show 99990", "list -S now-1day"}) {
    const auto time_with = [&](const std::string& config) {
      return median_costs({format("{} {} {}", built("bin/stepmortem"), command, config)})[0]
          .wall_ms;
    };
    const double of_small = time_with(small);
    scorecard.at_most(format("{} in 100,000 jobs, against 1,000 ({:.0f} ms)", command, of_small),
                      time_with(large) / of_small, 2);
  }
}

}  // namespace
}  // namespace stepmortem::test

int main() {
  using namespace stepmortem::test;
  return run_benchmark([](Scorecard& scorecard) {
    measure_large_job(scorecard);
    measure_large_archive(scorecard);
  });
}
