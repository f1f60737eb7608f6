// Finds errors in a failed step's own output.
#pragma once

#include <sys/types.h>

#include "common/logs/node/node_logs.h"

namespace stepmortem {

struct JobOutput {
  std::string path;
  uid_t uid = 0;
  std::uint64_t offset = 0;  // The file's size when the step began, if known.
  bool step_failed = false;
  // These two are for a file that the script itself sent a command's output to. It may be older
  // than the job, and its size at the start is not known.
  std::optional<Duration> written_since;
  bool is_appended_to = false;
  bool is_guessed = false;  // Only its time shows that it is the job's.
};

// Of the user's text, the findings have only what a rule for programs captures and, if the step
// failed, a few lines that sound like errors.
//
// Two fields place each finding's last message: "lines_after" it, and "exits_after", the tasks that
// srun reported as failed after it. They tell one step's errors from another's.
std::vector<Finding> find_errors(const Catalogue& catalogue, std::string_view text,
                                 bool step_failed);

// Returns the last few lines that the job's own programs printed, masked and cut.
std::vector<std::string> find_last_lines(std::string_view text);

struct OutputReading {
  LogReading reading;
  bool others_may_write = false;  // Other users may write to that file.
  std::vector<std::string> last_lines;

  template <typename Key>
  void keys(Key& key) {
    reading.keys(key);
    key("others_may_write", others_may_write);
    key("last_lines", last_lines);
  }
};

// The node's log rules, which only root may be able to read.
struct OutputRules {
  Catalogue catalogue;
  std::vector<std::string> notices;  // These say why the site's own rules are missing.
};
OutputRules load_output_rules(const Config& config);

// Searches the last 256 KiB of the output. Call it in a child with the user's rights.
Result<OutputReading> read_job_output(const OutputRules& rules, const JobOutput& output);

// The answer comes from a process that has parsed the user's text, so this removes every finding of
// a kind that can drain the node, and enforces the limits again.
OutputReading distrust(OutputReading answer);

}  // namespace stepmortem
