#pragma once

#include <map>
#include <memory>
#include <string>

#include "tests/support/fake_sysfs.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"

namespace stepmortem::test {

// Real Slurm daemons with nodes n1, n2... Each node has its own spool, RunDir and SysRoot, and
// runs the plugin, followed by the fault plugin.
class SlurmCluster {
 public:
  SlurmCluster();

  // `slurm_conf` holds further lines for slurm.conf.
  void start(int nodes, const std::string& slurm_conf = "");
  // Before start(): a private slurmdbd and MariaDB.
  void add_accounting() const { files_.write("with-accounting", ""); }
  // After start(), and as root: other nodes are then reached by a real ssh. Without it, a shell on
  // this machine stands in for that.
  void add_sshd();
  // Adds lines to stepmortem.conf.
  void configure(const std::string& lines) const { files_.append("stepmortem.conf", lines + "\n"); }
  const Scratch& files() const { return files_; }
  FakeSysfs sysfs(const std::string& node) const { return {files_, "root." + node}; }

  // Runs a command as a user of this cluster would.
  Ran run(const std::string& command) const { return shell(environment() + command); }
  std::unique_ptr<Background> run_in_background(const std::string& command) const;

  // Returns the job's id.
  int submit(const std::string& options, const std::string& script) const;
  void wait_for_job_to_end(int job) const;
  // Slurm would let it wait for two minutes.
  void hurry_requeued_job(int job) const;
  // The controller ends it when it next looks, which is every 30 s.
  void use_up_time_limit(int job) const;
  // As `stepmortem export` on every node gives them; `type` may be empty for all.
  std::vector<Json> events(int job, std::string_view type = "") const;
  std::vector<Json> wait_for_events(int job, std::string_view type, std::size_t count) const;
  // The job's summary, from the events of all nodes.
  Ran show(int job, const std::string& options = "--json") const;

  // The same as JSON, once the job has ended and the recorders are done with it.
  Json summary_of(int job) const;
  Background& start_recorder(const std::string& node);
  pid_t recorder(const std::string& node) const { return recorders_.at(node)->pid(); }
  // With the environment that Slurm would give it.
  Ran run_health_check(const std::string& node) const;
  // Such as "IDLE+DRAIN".
  std::string state_of(const std::string& node) const;
  std::string reason_of(const std::string& node) const;
  bool is_drained(const std::string& node) const;

  int wait_status_of_slurmstepd(pid_t pid) const { return daemons_->wait_status(pid); }
  // The plugin's lines in slurmd's log.
  std::vector<std::string> plugin_log(const std::string& node) const;

 private:
  std::string environment() const;
  std::string export_everywhere(int job) const;

  Scratch files_;
  int nodes_ = 0;
  std::unique_ptr<Background> daemons_, sshd_;
  std::map<std::string, std::unique_ptr<Background>> recorders_;
};

}  // namespace stepmortem::test
