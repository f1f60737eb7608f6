#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/summary/steps.h"
#include "common/symbols/frame.h"

namespace stepmortem {

struct ThreadStack {
  int tid = 0;
  std::string name;
  Stack frames;
  bool complete = false;
};

// Crashes with one signal and one stack. The details are those of `sample_node`.
struct Crash {
  std::string process;
  std::optional<int> signal;  // Empty if only the recorder's events are at hand.
  int restart = 0;
  std::size_t count = 0;
  std::set<std::string> nodes;
  std::set<std::string> steps;
  ThreadStack thread;

  std::string sample_node;
  Duration time{};
  int pid = 0;
  std::string address;
  std::string access;
  std::optional<int> sender_pid;  // Of another process that sent the signal.
  std::string phase;
  std::string abort_message;
  Json registers;
  std::vector<ThreadStack> other_threads;
  std::string why_no_threads;
};

// In the order of their first occurrence.
std::vector<Crash> merge_crashes(const std::vector<Step>& steps);

// "SIGSEGV writing 0x60".
std::string describe_signal(const Crash& crash);

}  // namespace stepmortem
