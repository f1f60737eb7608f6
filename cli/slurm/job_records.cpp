#include "cli/slurm/job_records.h"

#include "cli/record/job_name.h"
#include "common/base/signed_text.h"
#include "common/config/slurm_command.h"
#include "common/events/slurm_state.h"

namespace stepmortem {
namespace {

constexpr std::chrono::seconds kAccountingTimeout{60};
// Older slurmdbd schemas hold only 255 bytes, and the signature needs some of them.
constexpr std::size_t kLongestComment = 230;

// slurmdbd puts the comment between single quotes as it is, and sacctmgr ends it at any quote.
constexpr Replacement kSafeReplacements[] = {{"'", "`"}, {"\"", "`"}, {"\\", "/"},
                                             {"|", "/"}, {"<", "("},  {">", ")"}};

std::optional<JobRecord> parse_job_record(std::string_view line) {
  const auto next = [&] { return take_field(line, '|'); };
  const auto job = parse_integer<std::uint32_t>(next());
  const auto name = next();
  const auto state = next();
  const auto end = parse_integer<std::uint32_t>(next());
  const auto uid = parse_integer<std::int64_t>(next());
  if (!job || !uid || !parse_job_name(name)) return std::nullopt;
  JobRecord record{*job, std::string(name), *uid};
  // After an outage of slurmdbd, a job can have a final state but no end time.
  if (has_finished(parse_slurm_state(state)))
    record.ended = end ? std::chrono::seconds(*end) : wall_time();
  // If the comment has several lines, its first line has no closing bar.
  record.comment = ends_with(line, "|") ? line.substr(0, line.size() - 1)
                   : line.empty()       ? "\n"
                                        : line;
  return record;
}

}  // namespace

Result<std::vector<JobRecord>> read_job_records(const Config& config,
                                                const std::set<std::uint32_t>& jobs) {
  const auto answer = run_slurm_command(config, "sacct",
                                        {"--allocations", "--noheader", "--parsable", "--allusers",
                                         "--local", format("--jobs={}", fmt::join(jobs, ",")),
                                         "--format=JobIDRaw,JobID,State,End,UID,SystemComment"},
                                        Deadline::after(kAccountingTimeout));
  if (!answer) return answer.error();
  std::vector<JobRecord> records;
  for (const auto line : split(*answer, '\n')) {
    // Given an array's id, sacct lists all its tasks, and not only the one that was asked for.
    if (auto record = parse_job_record(line); record && jobs.count(record->job) > 0)
      records.push_back(std::move(*record));
  }
  return records;
}

Result<void> write_comment(const Config& config, const JobRecord& record,
                           const std::string& comment) {
  // The job is named as in "42_7", because the plain id of an array's last task means all its
  // tasks.
  const auto done = run_slurm_command(config, "sacctmgr",
                                      {"modify", "job", "--immediate", "where",
                                       "jobid=" + record.name, "set", "SystemComment=" + comment},
                                      Deadline::after(kAccountingTimeout));
  return done ? Result<void>() : done.error();
}

// Older sacctmgr stores a comment in lower case, so the signature is that of the lower-case text.
bool is_our_comment(const std::string& comment) {
  return signed_part_of(in_lower_case(comment)).has_value();
}

std::string to_comment(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const std::size_t length = std::max<std::size_t>(utf8_length(text), 1);
    const bool is_plain = text[0] >= ' ' && text[0] <= '~';
    safe += is_plain ? take_replacement(text, kSafeReplacements) : "?";
    if (!is_plain) text.remove_prefix(length);
  }
  safe = cut_at_word(safe, kLongestComment);
  return safe + sign_text(in_lower_case(safe)).substr(safe.size());
}

}  // namespace stepmortem
