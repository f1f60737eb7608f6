// A JobFinding is a finding together with where and when in a job it happened. Findings that read
// alike on several nodes are merged into one.
#pragma once

#include <set>

#include "common/base/hostlist.h"
#include "common/events/recorder_events.h"
#include "common/findings/facts.h"

namespace stepmortem {

// This says whether a step depended on the port, GPU or disk that a finding is about. The verdict
// adds what the whole job shows, and gets the fault's Tie.
enum class Use {
  kNo,
  kUnlikely,  // The fault counts only if the job complained.
  kUnknown,   // The fault leaves the blame in doubt, unless the job complained.
  kYes,
};

// This is the next step where nothing has said why a process failed.
constexpr const char* kReadTheOutput = "Read the job's own output.";

struct JobFinding : Finding {
  JobFinding() = default;
  // The finding's fields must be complete, because `facts` is read from them here.
  JobFinding(Finding finding, std::set<std::string> its_nodes, int its_restart, Duration earliest)
      : Finding(std::move(finding)),
        facts(read_facts(fields)),
        nodes(std::move(its_nodes)),
        restart(its_restart),
        time(earliest) {}

  // A user can print anything, and no node has confirmed such a finding.
  bool is_from_output() const { return log && event::is_job_output(*log); }
  bool is_in_batch_step() const { return steps.count(kBatchStep) > 0; }

  FindingFacts facts;
  std::optional<event::LogSource> log;  // It is set if the finding comes from a log.
  std::string quote;        // For a finding from a log, this is its sentence without the nodes.
  std::string output_file;  // It is set if the script itself sent that output to a file.
  std::set<std::string> nodes;
  // For a finding about a leaf's uplinks, `nodes` have a port on that leaf, and these on another.
  std::set<std::string> nodes_elsewhere;
  std::set<std::string> steps;
  int restart = 0;
  // It first happened at this time, on this node. If `is_timed` is false, the time is only an
  // estimate, such as the start of the step.
  Duration time{};
  std::string first_node;
  bool is_timed = true;
  Duration last_known = Duration::max();  // Nothing shows that the fault lasted beyond this time.
  std::optional<Duration> over_at;        // The fault was seen to end at this time.
  Use use = Use::kYes;
  bool has_few_errors = false;  // A bad cable had too few for them to break a connection for sure.
  bool follows_cancel = false;  // It comes after slurmstepd's notice in the job's output.
  bool is_last_line = false;    // It quotes the output's last line, which may be no error at all.

  // judge_commands() sets these, for a process that failed.
  std::string command;           // The script's command that failed ran this program.
  bool is_of_command = false;    // The script went on after it, and exited with 0.
  bool is_of_utility = false;    // That command was one such as cp or grep.
  bool is_unrecovered = false;   // No program but a utility succeeded after it.
  bool was_not_awaited = false;  // The script ended just after it had started this.

  SlurmState ended_as = SlurmState::kUnknown;     // Only a job.ended has this.
  std::optional<AssertionSite> failed_assertion;  // Only a task.crashed has this.
  bool was_sent_signal = false;  // A program may end so on purpose, after it has said why.
};

// The verdict names a finding by its address in the summary.
using FindingList = std::vector<const JobFinding*>;

// Takes a list such as "0-4,6", which may be empty.
inline std::set<long> ranks_in(const std::string& list) {
  return list.empty() ? std::set<long>() : expand_numbers(list);
}

}  // namespace stepmortem
