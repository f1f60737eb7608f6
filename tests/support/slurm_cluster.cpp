#include "tests/support/slurm_cluster.h"

#include <stdexcept>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/config/folders.h"

namespace stepmortem::test {

SlurmCluster::SlurmCluster() {
  configure(
      format("SpoolDir={0}/spool.%n\nRunDir={0}/run.%n\nSysRoot={0}/root.%n\n"
             "SlurmConf={0}/slurm.conf\nSlurmBinDir={1}\nBootGrace=0",
             files_.path(), built("daemons/run")));
  configure(R"(RemoteCommand=sh -c 'eval "$1"')");
  files_.write(
      "plugstack.conf",
      format("required {} config={}\nrequired {}\n", built("lib/stepmortem/spank_stepmortem.so"),
             files_.path("stepmortem.conf"), built("tests/libfault_plugin.so")));
  files_.write_script("health", format("exec {} --config {}", built("sbin/stepmortem-health"),
                                       files_.path("stepmortem.conf")));
}

void SlurmCluster::start(int nodes, const std::string& slurm_conf) {
  nodes_ = nodes;
  for (int node = 1; node <= nodes; ++node) sysfs(format("n{}", node));
  files_.write("extra.conf", slurm_conf + "\n");
  daemons_ = std::make_unique<Background>(format("exec {} {} {} {}",
                                                 source("tests/support/testbed/cluster"), built(""),
                                                 files_.path(), nodes));
  wait_until("Slurm is up", [&] {
    if (!is_alive(daemons_->pid())) throw std::runtime_error(daemons_->output());
    return path_exists(files_.path("ready"));
  });
}

void SlurmCluster::add_sshd() {
  sshd_ = std::make_unique<Background>(
      format("exec {} {} {}", source("tests/support/testbed/sshd"), built(""), files_.path()));
  wait_until("sshd listens", [&] {
    if (!is_alive(sshd_->pid()))
      throw std::runtime_error(sshd_->output() + files_.read("sshd.log"));
    return path_exists(files_.path("sshd.ready"));
  });
  must(run("sed -i /^RemoteCommand=/d stepmortem.conf"));
}

std::string SlurmCluster::environment() const {
  return format(
      "cd {0}; export PATH={0}/bin:{1}:{3}:{4}:$PATH SLURM_CONF={0}/slurm.conf LD_PRELOAD={2} "
      "STEPMORTEM_CONF={0}/stepmortem.conf\n",
      files_.path(), built("daemons/run"), built("tests/libloopback_only.so"), built("tests"),
      built("py-spy/bin"));
}

std::unique_ptr<Background> SlurmCluster::run_in_background(const std::string& command) const {
  return std::make_unique<Background>(environment() + command);
}

int SlurmCluster::submit(const std::string& options, const std::string& script) const {
  return std::stoi(must(run(format("sbatch --parsable {} --wrap {}", options, quote(script)))));
}

void SlurmCluster::wait_for_job_to_end(int job) const {
  wait_until(format("job {} has ended", job),
             [&] { return must(run(format("squeue --noheader --jobs {}", job))).empty(); });
}

void SlurmCluster::hurry_requeued_job(int job) const {
  wait_until(format("job {} is back in the queue", job), [&] {
    return must(run(format("squeue --noheader --jobs {} --format %T", job))) == "PENDING";
  });
  // slurmd refuses a credential from the second in which the last run ended, and the job fails.
  const Duration may_start = wall_time() + std::chrono::seconds(2);
  wait_until("the job may start again", [&] { return wall_time() > may_start; });
  must(run(format("scontrol update JobId={} StartTime=now", job)));
}

void SlurmCluster::use_up_time_limit(int job) const {
  // The controller refuses a time that has passed when the request reaches it.
  wait_until(format("job {} has a second left", job), [&] {
    return run(format("scontrol update JobId={} EndTime=now+1", job)).status == 0;
  });
}

std::string SlurmCluster::export_everywhere(int job) const {
  return format(
      "for node in n{{1..{}}}; do stepmortem export --node $node {} 2> /dev/null || :; done",
      nodes_, job);
}

std::vector<Json> SlurmCluster::events(int job, std::string_view type) const {
  const auto lines = must(run(export_everywhere(job)));
  std::vector<Json> events;
  for (const auto line : split(lines, '\n')) {
    Json event = parse_object(line);
    if (!line.empty() && (type.empty() || event.at("type") == type)) events.push_back(event);
  }
  return events;
}

std::vector<Json> SlurmCluster::wait_for_events(int job, std::string_view type,
                                                std::size_t count) const {
  std::vector<Json> found;
  wait_until(format("job {} has {} events of type {}", job, count, type), [&] {
    found = events(job, type);
    return found.size() >= count;
  });
  return found;
}

Ran SlurmCluster::show(int job, const std::string& options) const {
  return run(format("{} | stepmortem show {} -", export_everywhere(job), options));
}

Json SlurmCluster::summary_of(int job) const {
  wait_for_events(job, "step.start", 1);
  wait_for_job_to_end(job);
  wait_until(format("the records of job {} are whole", job), [&] {
    long unfinished = 0;
    for (const Json& event : events(job))
      unfinished += (event.at("type") == "step.start") - (text_at(event, "at") == "end");
    return unfinished <= 0 && run(format("for file in {{spool*,/var/spool/stepmortem}}/jobs/{}/*; "
                                         "do [ ! -e $file ] || flock -sn $file true || exit; done",
                                         job))
                                      .status == 0;
  });
  return show(job).json();
}

Background& SlurmCluster::start_recorder(const std::string& node) {
  recorders_.erase(node);
  const auto started = wall_time();
  recorders_[node] = run_in_background("exec stepmortem-recorder --node " + node);
  // It listens before it takes its first snapshot.
  wait_until("the recorder has left a snapshot", [&] {
    const auto config = load_config({files_.path("stepmortem.conf"), node});
    const auto snapshot = read_file(latest_snapshot_path(*config), 1 << 20).value_or("");
    return clock_at(parse_object(snapshot), "time_us") >= started;
  });
  return *recorders_[node];
}

Ran SlurmCluster::run_health_check(const std::string& node) const {
  return shell(format("env -i SLURMD_NODENAME={} {}", node, files_.path("health")));
}

std::string SlurmCluster::state_of(const std::string& node) const {
  return must(run(format("scontrol show node {} | sed -n 's/^ *State=\\([^ ]*\\).*/\\1/p'", node)));
}

std::string SlurmCluster::reason_of(const std::string& node) const {
  return must(run("sinfo --noheader --format %E --nodes " + node));
}

bool SlurmCluster::is_drained(const std::string& node) const {
  return contains(state_of(node), "DRAIN");
}

std::vector<std::string> SlurmCluster::plugin_log(const std::string& node) const {
  const auto log = files_.read(node + ".log");
  std::vector<std::string> lines;
  for (const auto line : split(log, '\n')) {
    if (contains(line, " stepmortem: ")) lines.emplace_back(line);
  }
  return lines;
}

}  // namespace stepmortem::test
