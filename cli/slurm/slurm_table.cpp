#include "cli/slurm/slurm_table.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <random>

#include "common/base/text.h"
#include "common/config/slurm_command.h"

namespace stepmortem {
namespace {

// read() gives up long before this.
constexpr std::chrono::minutes kLongestTableRun{10};
// While the caller was busy, the program may have been waiting for room in its pipe.
constexpr std::chrono::milliseconds kTimeToDrain{200};

std::string make_random_separator() {
  std::random_device random;
  return format("|{:08x}{:08x}|", random(), random());
}

ChildTask table_task(const Config& config, SlurmTable::Program program,
                     const std::vector<std::string>& columns, const std::string& separator,
                     std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"--noheader", "--local"});
  if (program == SlurmTable::kSqueue) {
    arguments.insert(arguments.end(),
                     {"--all", "--states=all",
                      format("--Format={}:{}", join(columns, ":" + separator + ","), separator)});
  } else {
    arguments.insert(arguments.end(),
                     {"--parsable", "--delimiter=" + separator, "--format=" + join(columns, ",")});
  }
  return slurm_command_task(config, program == SlurmTable::kSqueue ? "squeue" : "sacct",
                            std::move(arguments), kLongestTableRun);
}

}  // namespace

SlurmTable::SlurmTable(const Config& config, Program program, std::vector<std::string> columns,
                       std::vector<std::string> choice)
    : columns_(std::move(columns)),
      separator_(make_random_separator()),
      child_(table_task(config, program, columns_, separator_, std::move(choice))) {}

Result<void> SlurmTable::read(Duration patience, const std::function<void(const Row&)>& take) {
  const auto deadline =
      Deadline::after(std::max<Duration>(started_ + patience - uptime(), kTimeToDrain));
  while (!child_.outcome()) {
    if (deadline.passed()) return Error{"no answer in time", ETIMEDOUT};
    child_.wait_for_news();
  }
  if (auto done = *child_.outcome(); !done) return done;

  std::vector<std::string_view> cells;
  const Row row = [&](std::string_view column) {
    const auto index = std::find(columns_.begin(), columns_.end(), column) - columns_.begin();
    const auto cell = cells.at(static_cast<std::size_t>(index));
    return has(std::array{"(null)", "N/A", "n/a", "None assigned"}, cell) ? "" : cell;
  };
  std::string_view text = child_.output();
  for (auto end = text.find(separator_); end != text.npos; end = text.find(separator_)) {
    auto cell = text.substr(0, end);
    text.remove_prefix(end + separator_.size());
    // Before a row's first cell stand the end of the row above, and any warning of the program.
    if (cells.empty()) cell.remove_prefix(cell.rfind('\n') + 1);
    cells.push_back(trim(cell));
    if (cells.size() < columns_.size()) continue;
    take(row);
    cells.clear();
  }
  return {};
}

}  // namespace stepmortem
