#include "recorder/archive/holdings.h"

#include "common/base/files.h"
#include "common/events/archive_layout.h"
#include "common/events/spool.h"

namespace stepmortem {
namespace {

using UsageByJob = std::map<std::uint32_t, JobUsage>;

void add_usage(const std::string& path, JobUsage& usage) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) return;
  usage.bytes += static_cast<std::uint64_t>(status.st_blocks) * 512;
  if (S_ISDIR(status.st_mode)) {
    for (const auto& name : list_directory(path).value_or({}))
      add_usage(format("{}/{}", path, name), usage);
    return;
  }
  const auto name = base_name(path);
  usage.newest = std::max<Duration>(usage.newest, std::chrono::seconds(status.st_mtime));
  const auto writer = name.substr(0, name.find_first_of(". "));
  usage.writer = usage.writer.empty() || usage.writer == writer ? writer : "*";
  usage.has_ended |=
      contains(name, ".batch.") || contains(name, ".extern.") || contains(name, ".clean-");
  // A node sends an unfinished file again.
  if (contains(name, ".recorder-") || !ends_with(name, event::kEventFileSuffix)) return;
  if (!contains(name, ".clean-")) ++usage.records;
  if (!usage.uid) usage.uid = read_uid_in(path);
}

std::optional<std::uint32_t> job_of(std::string_view entry) {
  if (ends_with(entry, archived::kCleanSuffix)) entry.remove_suffix(archived::kCleanSuffix.size());
  return parse_integer<std::uint32_t>(entry);
}

// A line for each job, after one with the number of entries for which they hold.
std::string to_measured_file(std::size_t entries, const UsageByJob& jobs) {
  std::string text = format("{}\n", entries);
  for (const auto& [job, usage] : jobs) {
    text += format("{} {} {} {} {} {}\n", job, usage.uid.value_or(-1), usage.bytes,
                   usage.newest / std::chrono::seconds(1), usage.records, usage.writer);
  }
  return text;
}

UsageByJob read_measured_file(const std::string& path, std::size_t entries) {
  const auto text = read_file(path, std::size_t{64} << 20).value_or("");
  const auto lines = split(text, '\n');
  UsageByJob jobs;
  if (lines.empty() || parse_integer<std::size_t>(lines[0]) != entries) return jobs;
  for (const auto line : lines) {
    const auto fields = words(line);
    const auto number = [&](std::size_t index) {
      return parse_integer<std::uint64_t>(fields[index]).value_or(0);
    };
    if (fields.size() != 6) continue;
    jobs[static_cast<std::uint32_t>(number(0))] = {parse_integer<std::uint32_t>(fields[1]),
                                                   number(2), std::chrono::seconds(number(3)),
                                                   number(4), std::string(fields[5])};
  }
  return jobs;
}

}  // namespace

JobUsage measure_job(const Config& config, std::uint32_t job) {
  JobUsage usage;
  add_usage(archived::job_directory(config, job), usage);
  return usage;
}

Holdings list_holdings(const Config& config, Duration now) {
  Holdings holdings;
  std::map<std::uint32_t, HeldJob> jobs;
  UsageByJob measured;
  const auto settled_before = archived::index_slot(now - std::chrono::hours(1));
  for (const auto& slot : archived::list_index_slots(config, {}, archived::kEndOfTime)) {
    const auto folder = format("{}/{}", archived::index_directory(config), slot);
    const auto path = format("{}/{}", folder, kMeasuredFile);
    auto names = list_directory(folder).value_or({});
    erase_if(names, [](const std::string& name) { return starts_with(name, "."); });
    UsageByJob of_slot = read_measured_file(path, names.size());
    const std::size_t remembered = of_slot.size();
    for (auto& name : names) {
      const auto job = job_of(name);
      if (!job) {
        const bool is_mark = ends_with(name, archived::kRemovedSuffix);
        (is_mark ? holdings.removal_marks : holdings.aliases).push_back({slot, std::move(name)});
        continue;
      }
      if (of_slot.count(*job) == 0) {
        if (measured.count(*job) == 0) measured[*job] = measure_job(config, *job);
        of_slot[*job] = measured[*job];
      }
      HeldJob& held = jobs.try_emplace(*job, HeldJob{*job}).first->second;
      held.usage = of_slot[*job];
      held.entries.push_back({slot, std::move(name)});
    }
    if (of_slot.size() > remembered && slot < settled_before)
      static_cast<void>(replace_file(path, to_measured_file(names.size(), of_slot), 0640));
    // A sweep may have written the file as another emptied the slot.
    if (names.empty()) holdings.aliases.push_back({slot, kMeasuredFile});
  }
  holdings.jobs = values_of(std::move(jobs));
  sort_by(holdings.jobs,
          [](const HeldJob& job) { return std::string_view(job.entries.back().slot); });
  return holdings;
}

}  // namespace stepmortem
