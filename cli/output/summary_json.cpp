#include "cli/output/summary_json.h"

#include <sys/wait.h>

#include "cli/output/particulars_text.h"
#include "cli/output/stack_json.h"
#include "common/base/hostlist.h"

namespace stepmortem {
namespace {

Json fabric_to_json(const StepFabric& fabric) {
  const Snapshot& snapshot = fabric.latest;
  Json json = {{"at", name_of(fabric.latest_at)},
               {"time_us", snapshot.time.count()},
               {"ports", Json::array()},
               {"interfaces", Json::array()},
               {"problems", snapshot.problems}};
  for (const auto& adapter : snapshot.adapters) {
    for (const auto& port : adapter.ports) {
      Json entry = to_json(port);
      put(entry, "firmware", adapter.firmware);
      entry.erase("counters");
      if (const auto changes = fabric.changes.find(port_name(port));
          changes != fabric.changes.end()) {
        entry["counters_rose"] = changes->second.rose;
        entry["counters_reset"] = changes->second.reset;
        entry["counters_saturated"] = changes->second.saturated;
      }
      if (const auto changes = fabric.switch_changes.find(port_name(port));
          changes != fabric.switch_changes.end()) {
        entry["switch_counters_rose"] = changes->second.rose;
      }
      if (const auto rose = fabric.congestion.find(port_name(port));
          rose != fabric.congestion.end())
        entry["congestion"] = rose->second;
      json["ports"].push_back(std::move(entry));
    }
  }
  for (const auto& interface : snapshot.interfaces)
    json["interfaces"].push_back(to_json(interface));
  return json;
}

Json node_step_to_json(const NodeStep& node_step, bool is_for_owner) {
  Json json = {{"node", node_step.node}, {"state", name_of(node_step.state)}};
  put(json, "kernel", node_step.start->kernel);
  put(json, "slurm", node_step.start->slurm);
  put(json, "environment", node_step.start->environment);
  if (node_step.start->environment_cut) json["environment_cut"] = true;
  put(json, "limits", node_step.launch->limits);
  put(json, "pid", node_step.pid);
  if (node_step.fabric) {
    json["fabric"] = fabric_to_json(*node_step.fabric);
    if (!is_for_owner) json["other_jobs"] = node_step.other_jobs.value_or(0);
  }
  if (node_step.cables) json["leaves"] = to_json(node_step.cables->leaves);
  for (const auto& change : node_step.port_events) json["port_events"].push_back(to_json(*change));
  return json;
}

Json task_to_json(const std::string& node, int rank, const Task& task) {
  Json json = {{"rank", rank}, {"node", node}};
  put(json, "pid", task.pid);
  if (!task.wait_status) return json;
  const int status = *task.wait_status;
  json["end_us"] = task.ended.count();
  if (WIFSIGNALED(status)) json["signal"] = WTERMSIG(status);
  if (WIFEXITED(status)) json["exit_code"] = WEXITSTATUS(status);
  return json;
}

Json step_to_json(const Step& step) {
  Json json = {{"step", step.name},
               {"restart", step.restart},
               {"state", name_of(step.state)},
               {"nodes", nodes_of(step)},
               {"start_us", step.started.count()}};
  if (step.state != StepState::kRunning && has_known_end(step))
    json["end_us"] = step.last_seen.count();
  for (const auto& node_step : step.node_steps) {
    const event::StepStart& start = *node_step.start;
    put(json, "uid", start.uid);
    put(json, "user", start.user);
    put(json, "program", start.program);
    put(json, "array_job", start.array_job);
    put(json, "array_task", start.array_task);
    put(json, "het_job", start.het_job);
    put(json, "het_offset", start.het_offset);
  }
  return json;
}

void write_step(const Step& step, bool is_for_owner, JsonStream& stream) {
  const auto write_nodes = [&] {
    for (const auto& node_step : step.node_steps)
      stream.add(node_step_to_json(node_step, is_for_owner));
  };
  const auto write_tasks = [&] {
    for (const auto& node_step : step.node_steps) {
      for (const auto& [rank, task] : node_step.tasks)
        stream.add(task_to_json(node_step.node, rank, task));
    }
  };
  stream.add_object(step_to_json(step), {{"per_node", write_nodes}, {"tasks", write_tasks}});
}

Json finding_to_json(const JobFinding& finding) {
  Json json = to_json<Finding>(finding);
  Json& fields = json["fields"];
  fields["nodes"] = compress_hostlist(finding.nodes);
  if (finding.log) fields["source"] = name_of(*finding.log);
  fields["restart"] = finding.restart;
  if (finding.is_timed) fields["time_us"] = finding.time.count();
  if (finding.over_at) fields["over_us"] = finding.over_at->count();
  return json;
}

Json thread_to_json(const ThreadStack& thread) {
  return {{"tid", thread.tid},
          {"thread", thread.name},
          {"frames", to_json(thread.frames)},
          {"complete", thread.complete}};
}

Json crash_to_json(const Crash& crash) {
  Json json = thread_to_json(crash.thread);
  json.update({{"process", crash.process},
               {"signal", crash.signal.value_or(0)},
               {"count", crash.count},
               {"nodes", compress_hostlist(crash.nodes)},
               {"steps", in_step_order({crash.steps.begin(), crash.steps.end()})},
               {"restart", crash.restart},
               {"sample_node", crash.sample_node},
               {"time_us", crash.time.count()},
               {"pid", crash.pid},
               {"registers", crash.of_slurmstepd ? to_json(crash.registers) : Json()},
               {"other_threads", Json::array()}});
  put(json, "ranks", compress_numbers(crash.ranks));
  put(json, "assertion", crash.assertion);
  put(json, "why_cut", crash.thread.why_cut);
  put(json, "address", crash.address);
  put(json, "access", crash.access);
  put(json, "sender_pid", crash.sender_pid);
  put(json, "phase", crash.phase);
  put(json, "abort_message", crash.abort_message);
  put(json, "threads_missing", crash.why_no_threads);
  for (const auto& thread : crash.other_threads)
    json["other_threads"].push_back(thread_to_json(thread));
  return json;
}

}  // namespace

Json headline_to_json(const Summary& summary) {
  Json json = {{"job", summary.job},
               {"state", name_of(summary.state)},
               {"nodes", compress_hostlist(summary.nodes)},
               {"start_us", summary.started.count()},
               {"last_seen_us", summary.last_seen.count()},
               {"verdict",
                {{"blame", name_of(summary.verdict.blame)},
                 {"summary", whole_summary(summary.verdict)},
                 {"rule", summary.verdict.rule},
                 {"kind", summary.verdict.kind},
                 {"from_output", summary.verdict.is_from_output},
                 {"next", summary.verdict.next},
                 {"evidence", sentences_of(summary.verdict.evidence)},
                 {"consequences", sentences_of(summary.verdict.consequences)},
                 {"nodes", compress_hostlist(summary.verdict.nodes)}}}};
  put(json, "uid", summary.uid);
  put(json, "user", summary.user);
  put(json, "alias", summary.alias);
  put(json, "name", summary.name);
  put(json, "slurm_state", summary.slurm_state_name);
  if (summary.more_to_come) json["more_to_come"] = true;
  return json;
}

void write_summary_json(const Summary& summary, const WriteText& write, const Json& more_keys) {
  Json json = headline_to_json(summary);
  json.update(more_keys);
  json.update(particulars_to_json(summary));
  if (!summary.has_record) json["no_record"] = true;
  json.update(stacks_to_json(summary.stacks));
  put(json, "stderr", summary.stderr_path);
  put(json, "stdout", summary.stdout_path);
  if (!summary.output_ends.empty()) json["output_ends"] = to_json(summary.output_ends);
  json.update({{"format", kFormatVersion},
               {"findings", Json::array()},
               {"silent_nodes", compress_hostlist(summary.silent_nodes)},
               {"clean_nodes", compress_hostlist(summary.clean_nodes)},
               {"clock_skew_us", summary.clock_skew.count()},
               {"notes", summary.notes},
               {"crashes", Json::array()}});
  for (const auto& finding : summary.findings) json["findings"].push_back(finding_to_json(finding));
  for (const auto& crash : summary.crashes) json["crashes"].push_back(crash_to_json(crash));
  JsonStream stream(write);
  const auto write_steps = [&] {
    for (const auto& step : summary.steps) write_step(step, summary.is_for_owner, stream);
  };
  stream.add_object(std::move(json), {{"steps", write_steps}});
}

}  // namespace stepmortem
