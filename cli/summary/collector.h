#pragma once

#include <set>

#include "cli/summary/node_step.h"

namespace stepmortem {

struct CollectedJob {
  std::set<long> jobs;  // Whose events came; there should be one.
  std::vector<NodeStep> parts;
  std::vector<std::string> notes;  // What was lost, cut or not seen.
};

// Folds a stream of events into the steps of each node, without keeping the events. They may come
// in any order, and more than once.
class Collector {
 public:
  Collector();
  ~Collector();
  // `source` is named in a note if the line is no event.
  void add(std::string_view line, const std::string& source);
  void note(std::string text);
  CollectedJob finish();

 private:
  class State;  // Keeps simdjson, which is slow to compile, in one file.
  std::unique_ptr<State> state_;
};

}  // namespace stepmortem
