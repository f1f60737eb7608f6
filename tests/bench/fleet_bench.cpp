// Measures `fleet` and `top` on a large site, and compares the gate with a run of the health check.
#include "common/base/hostlist.h"
#include "common/base/signed_text.h"
#include "common/events/archive_layout.h"
#include "common/events/health_events.h"
#include "tests/bench/measure.h"
#include "tests/support/fake_sacct.h"
#include "tests/support/fake_sysfs.h"
#include "tests/support/made_up_job.h"
#include "tests/support/shell.h"
#include "tests/support/simulated_week.h"

namespace stepmortem::test {
namespace {

using namespace std::chrono_literals;

// The site is an archive, and scripts that print what Slurm's commands would.
class LargeSite {
 public:
  LargeSite() {
    config_.archive_dir = "archive";
    files_.write("conf", format("ArchiveDir={0}/archive\nSpoolDir={0}/spool\nSlurmBinDir={0}\n",
                                files_.path()));
  }

  // One node in fifty is drained.
  void add_nodes(int count) const {
    std::string table;
    for (int number = 0; number < count; ++number) {
      const bool is_well = number % 50 != 0;
      Json report = {{"status", is_well ? "ok" : "fail"}, {"job", 0}};
      Json& traits = report["traits"];
      for (const char* number_of : {trait::kWorkingPorts, trait::kAdapters, trait::kGpus})
        traits[number_of]["8"] = Json::array();
      for (int port = 0; port < 8; ++port) {
        const auto name = format("mlx5_{}:1", port);
        report["switches"][name] = format("leaf{}", number / 32 * 8 + port);
        for (const char* each : {trait::kRate, trait::kPkeys, trait::kMtu, trait::kFirmware,
                                 trait::kAdapterWidth, trait::kGpuWidth, trait::kModels})
          traits[each][number % 999 == port ? "odd" : "usual"].push_back(name);
      }
      if (!is_well)
        report["findings"] = {{{"kind", "port.down"}, {"fields", {{"brief", "mlx5_0:1 down"}}}}};
      MadeUpJob node;
      node.start_us = wall_time().count();
      node.add(number, 0, "health.report", report);
      files_.write(archived::node_file(config_, format("cn{}", number), archived::kReportSuffix),
                   node.text());
      table += format(
          "cn{0}|cn{0}|batch|64|gpu:8|{1}\n", number,
          is_well ? "idle|Unknown|none" : "idle+drain|1|" + sign_text("mlx5_0:1 down: DOWN"));
    }
    print_for("sinfo", table);
  }

  // The archive has only the failed jobs.
  void add_week(const SimulatedWeek& week) const {
    std::string accounted;
    for (const auto& simulated : week.jobs) {
      const std::uint32_t id = simulated.job;
      const Duration ended = wall_time() - 1h - 100h * id / week.jobs.size();
      accounted += format("{0}|{0}|{1}|{2}|{3}|{4}|solve\n", id, simulated.uid,
                          simulated.has_failed ? "FAILED" : "COMPLETED", ended / 1s,
                          compress_hostlist(simulated.nodes));
      if (!simulated.has_failed) continue;
      MadeUpJob job;
      job.job = id;
      job.start_us = Duration(ended - 5s).count();
      for (const auto& name : simulated.nodes) {
        const int node = std::stoi(name.substr(2));
        job.add(node, 0, "step.start", {{"uid", simulated.uid}});
        job.exit(node, 5, 1 << 8);
      }
      files_.write(archived::job_directory(config_, id) + "/0/events.jsonl", job.text());
      files_.write(
          format("{}/{}/{}", archived::index_directory(config_), archived::index_slot(ended), id),
          "");
    }
    write_fake_sacct(files_, accounted);
  }

  // Checks first that the output holds `proof`.
  std::string command_line(const std::string& command, const std::string& proof) const {
    auto line = format("{} {} --config {}", built("bin/stepmortem"), command, files_.path("conf"));
    must(shell(format("{0} > {1} && grep -q {2} {1}", line, files_.path("out"), quote(proof))));
    return line;
  }

 private:
  void print_for(const std::string& program, const std::string& text) const {
    files_.write_script(program, "exec cat " + files_.write(program + ".txt", text));
  }

  Scratch files_{"/dev/shm"};
  Config config_;
};

void compare_with_a_tenth(const std::string& what, const std::string& small_command,
                          const std::string& large_command, Scorecard& scorecard) {
  const auto costs = median_costs({small_command, large_command});
  const Cost &small = costs[0], &large = costs[1];
  print(format("{}: {:.0f} ms\n", what, large.wall_ms));
  scorecard.at_most("  time for each, against a tenth as many", large.wall_ms / small.wall_ms / 10,
                    1.25);
  scorecard.at_most("  peak memory in MB", large.peak_mb, 256);
}

void measure_gate(Scorecard& scorecard) {
  const Scratch files;
  const FakeSysfs sysfs(files, "root");
  for (int port = 0; port < 8; ++port) sysfs.add_infiniband_port(format("mlx5_{}", port));
  files.write_script("sinfo", R"(printf 'n1\037idle\037Unknown\037none\037\n')");
  const auto config = files.write(
      "conf", format("SpoolDir={0}/spool\nRunDir={0}/run\nSysRoot={0}/root\nSlurmBinDir={0}\n",
                     files.path()));
  std::vector<std::string> check = {built("sbin/stepmortem-health"), "--node", "n1", "--config",
                                    config};
  auto gate = check;
  gate.emplace_back("--prolog");
  std::vector<double> ratios;
  for (int round = 0; round < 200; ++round) {
    const double of_check = cost_of(check).cpu_ms;
    ratios.push_back(cost_of(gate, {"SLURM_JOB_ID=1"}).cpu_ms / of_check);
  }
  scorecard.at_most("the gate's CPU time on a healthy node, against a health check's",
                    median(ratios), 1);
}

struct Scenario {
  const char* name;
  decltype(&SimulatedWeek::of_shared_nodes) simulate;
  int nodes, jobs, lemons;
  double most_missed, most_false_alarms;
};

// The search was designed on the seeds 1 to 160.
void measure_suspects(Scorecard& scorecard) {
  for (const Scenario& scenario :
       {Scenario{"shared nodes", SimulatedWeek::of_shared_nodes, 2000, 100000, 20, 0.2, 0},
        {"owned nodes", SimulatedWeek::of_owned_nodes, 500, 20000, 10, 0.3, 3},
        {"owned, quiet nodes", SimulatedWeek::of_owned_nodes, 500, 5000, 10, 0.7, 3}}) {
    SearchScore score, without_lemons;
    for (unsigned seed = 201; seed <= 260; ++seed) {
      score.add(scenario.simulate(seed, scenario.nodes, scenario.jobs, scenario.lemons));
      without_lemons.add(scenario.simulate(seed, scenario.nodes, scenario.jobs, 0));
    }
    print(format("suspects among {}:\n", scenario.name));
    scorecard.at_most("  share of suspects that are sound", 1 - score.precision(), 0.1);
    scorecard.at_most(
        format("  share of lemons missed ({:.2f} in the worst week)", 1 - score.worst_recall),
        1 - score.recall(), scenario.most_missed);
    scorecard.at_most("  of 60 fleets without lemons, those with a suspect",
                      static_cast<double>(without_lemons.weeks_with_suspects),
                      scenario.most_false_alarms);
  }
}

void measure_fleet(Scorecard& scorecard) {
  const LargeSite small, large;
  small.add_nodes(1000);
  large.add_nodes(10000);
  for (const char* command : {"fleet", "fleet --json"})
    compare_with_a_tenth(format("{} on 10,000 nodes", command),
                         small.command_line(command, "leaf0"), large.command_line(command, "leaf0"),
                         scorecard);
}

void measure_top(Scorecard& scorecard) {
  const LargeSite small, large;
  // This runs in a child, because a command's peak memory starts at that of its parent.
  const auto simulate = [&](int /*output*/) {
    small.add_week(SimulatedWeek::of_shared_nodes(1, 2000, 10000, 20));
    large.add_week(SimulatedWeek::of_shared_nodes(1, 2000, 100000, 20));
  };
  if (!Child({"the simulation", 10min, simulate}).wait())
    throw std::runtime_error("the simulation failed");
  compare_with_a_tenth("top on 100,000 jobs", small.command_line("top", "troubled jobs"),
                       large.command_line("top", "Suspects"), scorecard);
}

void measure_large_site(Scorecard& scorecard) {
  measure_gate(scorecard);
  measure_fleet(scorecard);
  measure_top(scorecard);
  measure_suspects(scorecard);
}

}  // namespace
}  // namespace stepmortem::test

int main() {
  return stepmortem::test::run_benchmark(stepmortem::test::measure_large_site);
}
