// Folds a stream of events into the steps of each node, without keeping the events. They may come
// in any order, and more than once.
#pragma once

#include <set>

#include "cli/files/line_sink.h"
#include "cli/record/node_step.h"
#include "common/events/event.h"

namespace stepmortem {

struct RemovalMark : event::JobCut {
  std::string node;  // Empty for the archive's.
  Duration time{};
};

struct CollectedJob {
  // For an event that belongs to no step. It may still be added when the others are collected.
  void add(const Event& event);

  std::set<long> jobs;  // Whose events came; there should be one.
  std::vector<NodeStep> node_steps;
  std::vector<std::string> notes;        // What was lost, cut or not seen.
  std::optional<event::JobState> slurm;  // What Slurm told a reader of the job that has this id.
  std::optional<Duration> archive_read_at;
  std::map<std::string, RemovalMark> cuts;  // By node.
};

class Collector {
 public:
  Collector();
  ~Collector();
  void add(std::string_view line, const LineSource& source);
  void note(std::string text);
  CollectedJob finish();

 private:
  class State;  // Keeps simdjson, which is slow to compile, in one file.
  std::unique_ptr<State> state_;
};

}  // namespace stepmortem
