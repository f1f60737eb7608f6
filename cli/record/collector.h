// Folds a stream of events into the steps of each node, without keeping the events themselves.
// Events may come in any order, and more than once.
#pragma once

#include <set>

#include "cli/files/line_sink.h"
#include "cli/record/node_step.h"
#include "common/events/event.h"

namespace stepmortem {

struct RemovalMark : event::JobCut {
  std::string node;  // It is empty if the records were removed from the archive.
  Duration time{};
};

struct CollectedJob {
  // Takes an event that belongs to no step. It may also be called after Collector::finish().
  void add(const Event& event);

  std::set<long> jobs;  // The events were about these jobs. There should be only one.
  std::vector<NodeStep> node_steps;
  std::vector<std::string> notes;  // These say what was lost, cut or not seen.
  // This is what Slurm answered when the command asked it about this job id.
  std::optional<event::JobState> slurm;
  std::optional<Duration> archive_read_at;
  std::map<std::string, RemovalMark> cuts;  // The key is RemovalMark::node.
};

class Collector {
 public:
  Collector();
  ~Collector();
  void add(std::string_view line, const LineSource& source);
  void note(std::string text);
  CollectedJob finish();

 private:
  class State;  // This keeps simdjson, which is slow to compile, in one file.
  std::unique_ptr<State> state_;
};

}  // namespace stepmortem
