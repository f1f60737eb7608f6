// Takes from a log's line what dmesg, syslog, pdsh and the like put before the message.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace stepmortem {

struct LogLine {
  std::string host;
  std::string task;  // This holds all the labels of `srun -l`, mpirun, torchrun and Ray.
  std::string time;
  std::string text;
  std::uint64_t repeats = 1;
  bool starts_message = false;  // If it is false, the line may be the rest of a wrapped one.
  bool host_is_guess = false;   // "n1: text" may come from pdsh, or from a program named n1.
  // This is the label of `srun -l`. Under torchrun it is not a rank.
  std::optional<long> slurm_task;
  std::optional<long> rank;
};

// `line` must have been through squeeze_blanks().
LogLine split_prefix(std::string_view line);

// Returns where the next line begins in a message whose line break was lost, or npos.
std::size_t find_lost_break(std::string_view text);

}  // namespace stepmortem
