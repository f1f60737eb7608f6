// What became of the commands of a step's shell script. Slurm sees only the script's own status.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/clock.h"

namespace stepmortem::event {

// A command is a process that the step's script started, itself or through further shells.
struct FailedCommand {
  // Whether the job's output is worth reading for it, although the script exited with 0.
  bool may_have_lost_work() const { return is_unrecovered && (!is_utility || saves_results); }

  std::string program;             // It is empty if the shell never ran one, as for a bad name.
  std::optional<int> wait_status;  // It is empty if the command outlived its script.
  Duration started{}, ended{};
  // Scripts run utilities such as cp and grep around their work, and test with some.
  bool is_utility = false;
  bool is_unrecovered = false;  // No program other than a utility succeeded after it.
  bool saves_results = false;   // It is a utility such as cp, and not one such as grep.

  template <typename Key>
  void keys(Key& key) {
    key.if_set("program", program);
    key("status", wait_status);
    key("start_us", started);
    key("end_us", ended);
    key.if_set("utility", is_utility);
    key.if_set("unrecovered", is_unrecovered);
    key.if_set("saves", saves_results);
  }
};

struct StepCommands {
  static constexpr std::string_view kType = "step.commands";

  std::vector<FailedCommand> failed;  // These are the last few, in the order in which they ended.
  // These are the latest start and the latest end of any program that succeeded, except utilities.
  std::optional<Duration> success_started, success_ended;

  template <typename Key>
  void keys(Key& key) {
    key("failed", failed);
    key("success_start_us", success_started);
    key("success_end_us", success_ended);
  }
};

}  // namespace stepmortem::event
