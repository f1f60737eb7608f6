// Gives types to those fields of a finding that can change a job's verdict.
//
// A finding's `fields` are open JSON, because a log rule may capture a group of any name. The
// verdict reads only this struct and Finding::meaning(). So a group counts only if facts.cpp names
// it, and docs/logs.md lists all such names. A field of the wrong type counts as missing.
#pragma once

#include "common/base/json.h"

namespace stepmortem {

// The process, function, file, line and expression together tell assertions apart.
using AssertionSite =
    std::tuple<std::string, std::string, std::string, std::optional<int>, std::string>;

// A sender gets this status when its packets have had no answer.
constexpr std::string_view kRetriesExceeded = "IBV_WC_RETRY_EXC_ERR";

struct FindingFacts {
  AssertionSite assertion_site() const { return {process, function, file, line, assertion}; }

  // These say which process ended, and how. Lists are in Slurm's form, as in "0-4,6".
  std::optional<long> job, rank;
  std::optional<int> pid, signal, exit_code;
  std::string step, ranks, process, cancel_reason;
  std::optional<Duration> cancelled_at;
  bool is_in_mpi_call = false;

  // These describe a program's error.
  std::string function, file, assertion, trap, address, module, memlock_limit;
  std::optional<int> line;
  std::optional<std::uint64_t> offset;
  bool is_exception = false;
  bool is_mistake = false;  // No fault outside the program leads to it, as with a KeyError.
  bool aborts = false;      // The rank that prints the error then dies of SIGABRT.

  std::string because;             // The error was printed just after this one, which it carries.
  bool says_missing = false;       // A file, a command or a module is not there.
  bool says_out_of_reach = false;  // A quoted line is about a server, the network or a device.
  bool is_expected = false;        // Scripts provoke this error on purpose, and go on after it.
  int alarm = 0;                   // This says how much a quoted line sounds like an error.

  // These say what is at fault, or what could not be reached.
  std::string device, interface, object, peer, peer_name, lustre_target, failed_node;
  std::optional<int> port;
  std::optional<std::string> switch_name;
  bool names_file_system = false;
  bool was_found_by_scrubber = false;
  // This says whether the job held the GPU, memory or disk, if that is known.
  std::optional<bool> is_held;
  bool is_hidden_by_mig = false;

  // These say how a connection or a link behaved.
  bool ran_out_of_retries = false;  // A completion said so.
  bool has_timed_out = false;       // A port's counters say that a connection may have.
  bool has_link_trouble = false;    // The link dropped, slowed down or took a storm of errors.
  bool is_only_port = false;        // The job had no other way to its other nodes.

  // These say when it happened. The stamps are as the log wrote them.
  std::string first_stamp, last_stamp;
  std::optional<std::int64_t> recoveries;
  bool is_ongoing = false;
  bool was_there_before_step = false;

  // These place a message in the job's output. `hosts` and the labels say who printed it.
  std::string hosts, rank_labels, task_labels;
  std::optional<std::int64_t> lines_after, exits_after;
};

FindingFacts read_facts(const Json& fields);

}  // namespace stepmortem
