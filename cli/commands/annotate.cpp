// `stepmortem annotate` writes verdicts into Slurm's accounting. The progress file only saves work,
// and may be lost, since slurmdbd itself says which jobs have a comment.
#include "cli/commands/annotate/progress.h"
#include "cli/commands/commands.h"
#include "cli/slurm/job_records.h"
#include "cli/slurm/slurm_time.h"
#include "cli/sources/archive_reader.h"
#include "cli/sources/spool_search.h"
#include "cli/summary/free_text.h"
#include "cli/summary/owner_view.h"
#include "common/base/console.h"
#include "common/events/archive_layout.h"
#include "common/events/job_query.h"
#include "common/events/spool.h"
#include "common/events/trouble.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kJobsInABatch = 200;
// For this long after a job's end, more events may arrive and change its verdict.
constexpr Duration kTimeToSettle = 10min;
constexpr Duration kLongestWaitForNodes = 24h;
// If Slurm's job ended this far from our record's last event, they are two jobs that had one id.
constexpr Duration kLongestGap = 14 * 24h;

// Lists the jobs that may be troubled and have had events since `time`.
Result<std::set<std::uint32_t>> list_jobs_since(const Config& config, Duration time) {
  const auto spooled = list_spooled_jobs(config);
  if (!spooled) return spooled.error();
  auto jobs = jobs_active_since(config, {spooled->begin(), spooled->end()}, time);
  if (config.archive_dir.empty()) return jobs;
  ArchiveQuery query{std::nullopt, time, archived::kEndOfTime};
  query.ids_only = true;
  const auto read =
      read_archive(config, query, [&](std::uint32_t job) { jobs.insert(job); }, {{}, complain});
  if (!read) return read.error();
  return jobs;
}

// Lists the jobs that are not settled. The whole span is listed on every run, because a node that
// was cut off later archives its jobs under the time at which they ended.
Result<std::set<std::uint32_t>> list_open_jobs(const Config& config, Duration start,
                                               AnnotateProgress& progress) {
  auto jobs = list_jobs_since(config, start);
  const auto recent =
      jobs ? list_jobs_since(config, std::max(start, progress.listed_at)) : jobs.error();
  if (!recent) return recent.error();
  // A dead node may never send its jobs' events, so slurmdbd is asked for those jobs.
  const auto lost = ask_accounting_for_node_failures(
      config, std::max(start, progress.caught_up_at - kLongestWaitForNodes), Deadline::after(1min));
  if (!lost) return lost.error();
  jobs->insert(lost->begin(), lost->end());
  erase_if(progress.settled,
           [&](std::uint32_t job) { return jobs->count(job) == 0 || recent->count(job) > 0; });
  erase_if(*jobs, [&](std::uint32_t job) { return progress.settled.count(job) > 0; });
  jobs->insert(progress.waiting.begin(), progress.waiting.end());
  return jobs;
}

class Annotator {
 public:
  Annotator(const Config& config, AnnotateProgress& progress)
      : config_(config), progress_(progress) {}

  // One job's failure only sets `has_failed`. An error is returned if the run should stop, because
  // sacct failed or something timed out.
  Result<void> annotate(const std::set<std::uint32_t>& jobs) {
    const auto records = read_job_records(config_, jobs);
    if (!records) return records.error();
    for (const auto job : jobs) progress_.waiting.erase(job);
    for (const auto& record : *records) {
      if (!record.ended) progress_.waiting.insert(record.job);
    }
    for (const auto& record : *records) {
      const auto done = record.ended ? annotate(record) : Result<void>();
      if (done) continue;
      has_failed = true;
      progress_.waiting.insert(record.job);
      const Error error{format("job {}: {}", record.name, done.error().message)};
      if (done.error().code == ETIMEDOUT) return error;
      complain(error.message);
    }
    return {};
  }

  std::size_t written = 0;
  bool has_failed = false;

 private:
  Result<void> annotate(const JobRecord& record) {
    if (!record.comment.empty() && !is_our_comment(record.comment)) {
      progress_.settled.insert(record.job);
      return {};
    }
    // Every user may read the comment, so its text is made from events without free text or
    // anything about other users.
    Collector for_all;
    JobChoice choice{std::to_string(record.job)};
    choice.needs_whole_archive = true;
    const auto summary = load_summary(config_, choice, [&](std::string_view line) {
      for_all.add(without_free_text(without_other_users(config_, line)), {"the record"});
    });
    if (!summary && summary.error().code != ENOENT && summary.error().code != ESRCH)
      return summary.error();
    const bool is_its = summary && summary->uid == record.uid &&
                        std::chrono::abs(*record.ended - summary->last_seen) < kLongestGap;
    // Our earlier comment is corrected even if the job has turned out not to be troubled.
    if (is_its && (is_trouble(summary->verdict.blame) || !record.comment.empty())) {
      if (auto done = write_verdict(record, describe_for_all(summary->verdict, for_all.finish()));
          !done)
        return done;
    }
    const bool lacks_nodes = !summary || !summary->silent_nodes.empty();
    if (wall_time() - *record.ended > (lacks_nodes ? kLongestWaitForNodes : kTimeToSettle))
      progress_.settled.insert(record.job);
    return {};
  }

  // The comment always has the blame that `show` gives. If the events that everybody may see lead
  // to another verdict, the comment gives only the kind of finding.
  std::string describe_for_all(const Verdict& verdict, CollectedJob events) const {
    const auto reported = summarize(std::move(events), {config_.clock_skew});
    const bool agrees = !reported.empty() && reported.back().verdict.blame == verdict.blame &&
                        reported.back().verdict.kind == verdict.kind;
    return format("{}: {}", name_of(verdict.blame),
                  agrees ? whole_summary(reported.back().verdict) : verdict.kind);
  }

  Result<void> write_verdict(const JobRecord& record, const std::string& verdict) {
    const auto comment = to_comment(verdict);
    if (equal_ignoring_case(comment, record.comment)) return {};
    if (auto done = write_comment(config_, record, comment); !done) return done;
    print(format("{}: {}\n", record.name, comment));
    ++written;
    return {};
  }

  const Config& config_;
  AnnotateProgress& progress_;
};

}  // namespace

int run_annotate(const Config& config, const Request& request) {
  const Duration now = wall_time();
  AnnotateProgress progress = read_annotate_progress(config);
  // If an earlier run's clock was ahead, that run skipped jobs and settled others too early.
  if (std::max(progress.caught_up_at, progress.listed_at) > now)
    progress = {{}, {}, {}, progress.waiting};
  Duration start = now - kDefaultSearchSpan;
  if (progress.caught_up_at != Duration())
    start = std::min(start, progress.caught_up_at - kLongestWaitForNodes);
  if (!request.filter.start.empty()) {
    const auto asked = parse_slurm_time(request.filter.start);
    if (!asked) return give_up(asked.error(), kExitUsage);
    start = std::min(start, *asked);
    progress.settled.clear();
  }
  const auto jobs = list_open_jobs(config, start, progress);
  if (!jobs) return give_up(jobs.error(), kExitFailure);

  progress.listed_at = now;
  Annotator annotator(config, progress);
  Result<void> done, saved;
  for (auto next = jobs->begin(); done && next != jobs->end();) {
    std::set<std::uint32_t> batch;
    while (next != jobs->end() && batch.size() < kJobsInABatch) batch.insert(*next++);
    done = annotator.annotate(batch);
    saved = write_annotate_progress(config, progress);
  }
  if (done) {
    progress.caught_up_at = now;
    saved = write_annotate_progress(config, progress);
  }
  if (!saved) complain(saved.error().message + "; the next run will go over these jobs again");
  if (!done) return give_up(done.error(), kExitFailure);
  print(format("Wrote {}.\n", count_of(annotator.written, "comment")));
  return annotator.has_failed ? kExitFailure : 0;
}

}  // namespace stepmortem
