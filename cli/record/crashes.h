// Merges the crashes of a job that are alike, over all its ranks and nodes.
#pragma once

#include <set>

#include "cli/record/steps.h"
#include "common/findings/facts.h"
#include "common/symbols/frame.h"

namespace stepmortem {

// This stands for all crashes of one program with the same signal and stack. The details are those
// of the crash on `sample_node`.
struct Crash {
  std::string process;
  bool of_slurmstepd = false;
  std::optional<int> signal;  // It is empty if there is only the recorder's trace of slurmstepd.
  int restart = 0;
  std::size_t count = 0;
  std::set<std::string> nodes;
  std::set<std::string> steps;
  std::set<long> ranks;
  Duration first{};
  std::string first_node;
  ThreadStack thread;

  std::string sample_node;
  Duration time{};
  int pid = 0;
  std::string address;
  std::string access;
  bool sent_by_kill = false;
  bool stack_overflow = false;
  std::optional<std::int64_t> stack_limit;
  std::string overwritten;        // This library was written to after it was loaded.
  std::optional<int> sender_pid;  // It is set if another process sent the signal.
  std::string phase;
  std::string abort_message;
  std::string assertion;  // This is the sentence of the assertion that failed, and then its site.
  std::optional<AssertionSite> assertion_site;
  std::map<std::string, std::string> registers;
  std::vector<ThreadStack> other_threads;
  std::string why_no_threads;
};

// Each crash is counted once, however many sources reported it. Crashes with a stack come first,
// and among those the rarest.
std::vector<Crash> merge_crashes(const std::vector<Step>& steps);

// Returns a text such as "SIGSEGV writing 0x60".
std::string describe_signal(const Crash& crash);

}  // namespace stepmortem
