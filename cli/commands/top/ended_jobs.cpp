#include "cli/commands/top/ended_jobs.h"

#include <algorithm>
#include <array>
#include <random>
#include <utility>

#include "cli/sources/job_search.h"
#include "common/base/text.h"
#include "common/config/slurm_command.h"

namespace stepmortem {
namespace {

constexpr std::chrono::seconds kTimeForWeeksJobs{60};
constexpr std::chrono::seconds kTimeForControllersJobs{5};
constexpr std::array kStatesWanted = {SlurmState::kCompleted, SlurmState::kFailed,
                                      SlurmState::kNodeFail, SlurmState::kOutOfMemory};

// Slurm prints a job's name as it is, so a name with a newline could forge the line of another job.
// A user cannot foresee this separator.
std::string make_separator() {
  return format("|{:08x}|", std::random_device()());
}

std::optional<std::pair<std::uint32_t, EndedJob>> parse_line(std::string_view line,
                                                             std::string_view separator) {
  const auto next = [&] {
    const auto field = line.substr(0, line.find(separator));
    line.remove_prefix(std::min(line.size(), field.size() + separator.size()));
    return trim(field);
  };
  const auto id = parse_integer<std::uint32_t>(next());
  const auto alias = next();
  const auto uid = parse_integer<std::int64_t>(next());
  if (!id || !uid) return std::nullopt;
  EndedJob job{*uid, parse_slurm_state(next())};
  job.ended = std::chrono::seconds(parse_integer<std::uint32_t>(next()).value_or(0));
  job.nodes = next();
  job.name = next();
  if (const auto mark = alias.find('_'); mark != alias.npos)
    job.array = parse_integer<std::int64_t>(alias.substr(0, mark));
  return std::pair(*id, std::move(job));
}

}  // namespace

EndedJobs ask_for_ended_jobs(const Config& config, const JobFilter& filter) {
  const Duration start =
      filter.start.value_or(filter.end.value_or(wall_time()) - kDefaultSearchSpan);
  const auto separator = make_separator();
  EndedJobs answer;
  auto listed = run_slurm_command(
      config, "sacct",
      {"--allocations", "--allusers", "--local", "--noheader", "--parsable2",
       "--starttime=" + format_time(start),
       "--endtime=" + format_time(filter.end.value_or(wall_time() + std::chrono::minutes(1))),
       "--format=JobIDRaw,JobID,UID,State,End,NodeList,JobName", "--delimiter=" + separator},
      Deadline::after(kTimeForWeeksJobs));
  if (!listed) {
    answer.why_no_accounting = split(listed.error().message, '\n').front();
    listed = run_slurm_command(
        config, "squeue",
        {"--noheader", "--all", "--local", "--states=COMPLETED,FAILED,NODE_FAIL,OUT_OF_MEMORY",
         format("--Format=JobID:{0},JobArrayID:{0},UserID:{0},State:{0},EndTime:{0},NodeList:{0},"
                "Name:",
                separator)},
        Deadline::after(kTimeForControllersJobs));
  }
  for (auto text = listed ? std::string_view(*listed) : ""; !text.empty();) {
    auto parsed = parse_line(take_field(text, '\n'), separator);
    if (!parsed) continue;
    auto& [id, job] = *parsed;
    if (has(kStatesWanted, job.state) && job.ended >= start &&
        (!filter.end || job.ended <= *filter.end))
      answer.jobs[id] = std::move(job);
  }
  return answer;
}

}  // namespace stepmortem
