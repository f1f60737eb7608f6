#include "cli/output/summary_json.h"

#include <sys/wait.h>

#include "cli/summary/step_fabric.h"
#include "common/base/hostlist.h"
#include "common/fabric/snapshot_json.h"

namespace stepmortem {
namespace {

void copy_keys(const Json& from, std::initializer_list<const char*> keys, Json& to) {
  for (const char* key : keys) {
    if (from.contains(key)) to[key] = from[key];
  }
}

Json fabric_to_json(const NodeStep& part, const Snapshot& snapshot) {
  Json json = {{"at", part.at_end                    ? "end"
                      : part.start_snapshot_is_fresh ? "start"
                                                     : "before"},
               {"time_us", snapshot.time.count()},
               {"ports", Json::array()},
               {"interfaces", Json::array()},
               {"problems", snapshot.problems}};
  for (const auto& adapter : snapshot.adapters) {
    for (const auto& port : adapter.ports) {
      Json entry = to_json(port);
      put(entry, "firmware", adapter.firmware);
      if (const auto changes = counter_changes(part, port)) {
        entry["counters_rose"] = changes->rose;
        entry["counters_reset"] = changes->reset;
        entry["counters_saturated"] = changes->saturated;
      }
      json["ports"].push_back(std::move(entry));
    }
  }
  for (const auto& interface : snapshot.interfaces)
    json["interfaces"].push_back(to_json(interface));
  return json;
}

Json part_to_json(const NodeStep& part) {
  Json json = {{"node", part.node}, {"state", name_of(part.state)}};
  copy_keys(keys_of(part.start), {"pid", "kernel", "slurm", "environment", "environment_cut"},
            json);
  copy_keys(keys_of(part.launch), {"limits"}, json);
  if (const Snapshot* snapshot = latest_snapshot(part))
    json["fabric"] = fabric_to_json(part, *snapshot);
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
  Json json = {
      {"step", step.name},       {"restart", step.restart},          {"state", name_of(step.state)},
      {"nodes", nodes_of(step)}, {"start_us", step.started.count()}, {"tasks", Json::array()}};
  if (step.state != StepState::kRunning) json["end_us"] = step.last_seen.count();
  for (const auto& part : step.parts) {
    copy_keys(keys_of(part.start),
              {"uid", "user", "program", "array_job", "array_task", "het_job", "het_offset"}, json);
    json["per_node"].push_back(part_to_json(part));
    for (const auto& [rank, task] : part.tasks)
      json["tasks"].push_back(task_to_json(part.node, rank, task));
  }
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
               {"steps", crash.steps},
               {"restart", crash.restart},
               {"sample_node", crash.sample_node},
               {"time_us", crash.time.count()},
               {"pid", crash.pid},
               {"registers", crash.registers},
               {"other_threads", Json::array()}});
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
               {"last_seen_us", summary.last_seen.count()},
               {"verdict",
                {{"blame", name_of(summary.verdict.blame)},
                 {"summary", summary.verdict.summary},
                 {"next", summary.verdict.next},
                 {"evidence", summary.verdict.evidence}}}};
  put(json, "uid", summary.uid);
  put(json, "user", summary.user);
  put(json, "alias", summary.alias);
  return json;
}

Json summary_to_json(const Summary& summary) {
  Json json = headline_to_json(summary);
  json.update({{"format", kFormatVersion},
               {"findings", to_json(summary.findings)},
               {"notes", summary.notes},
               {"steps", Json::array()},
               {"crashes", Json::array()}});
  for (const auto& step : summary.steps) json["steps"].push_back(step_to_json(step));
  for (const auto& crash : summary.crashes) json["crashes"].push_back(crash_to_json(crash));
  return json;
}

}  // namespace stepmortem
