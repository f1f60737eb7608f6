#include <algorithm>
#include <cmath>
#include <limits>

#include "cli/commands/commands.h"
#include "cli/commands/top/outcome_reader.h"
#include "cli/commands/top/totals.h"
#include "cli/output/page.h"
#include "common/base/console.h"
#include "common/base/exit_status.h"
#include "common/base/hostlist.h"
#include "common/base/ranges.h"

namespace stepmortem {
namespace {

constexpr std::size_t kRanksShown = 10;
constexpr std::size_t kJobsShown = 5;
constexpr std::size_t kFramesInSignature = 3;

struct Recurrence {
  std::string name;
  std::vector<std::uint32_t> jobs;
  std::size_t blamed = 0;  // For a node, the number of those jobs whose verdict blames it.
};

class Ranking {
 public:
  explicit Ranking(std::size_t limit) : limit_(limit) {}

  void count(const std::string& key, const std::string& name, std::uint32_t job,
             bool blamed = false) {
    Recurrence& entry = entries_[key];
    if (!entry.jobs.empty() && entry.jobs.back() == job) return;
    entry.name = name;
    entry.jobs.push_back(job);
    entry.blamed += blamed ? 1 : 0;
  }

  std::vector<Recurrence> leaders() const {
    auto leaders = values_of(entries_);
    sort_by(
        leaders, [](auto& one) { return std::pair(one.jobs.size() + one.blamed, one.blamed); },
        std::greater<>());
    leaders.resize(std::min(leaders.size(), limit_));
    return leaders;
  }

 private:
  std::size_t limit_;
  std::map<std::string, Recurrence> entries_;
};

struct Rankings {
  explicit Rankings(std::size_t limit)
      : totals(limit), crashes(limit), peers(limit), nodes(limit) {}

  Totals totals;
  Ranking crashes, peers, nodes;
  std::size_t jobs = 0;
};

// A crash is counted by its top frames alone, by name where they have one, so that one bug counts
// as one whatever its callers and builds.
void count_crash(const Crash& crash, std::uint32_t job, Ranking& ranking) {
  const Stack& frames = crash.thread.frames;
  std::vector<std::string> places;
  for (std::size_t index = first_telling_frame(frames);
       index < frames.size() && places.size() < kFramesInSignature; ++index) {
    const std::string& function = frames[index].function;
    places.push_back(function.empty() ? location_of(frames[index]) : function.substr(0, 60));
  }
  const auto name = format("{}: {}{}{}", crash.process, signal_name(crash.signal.value_or(0)),
                           places.empty() ? "" : " in ", join(places, " < "));
  ranking.count(name, name, job);
}

void count_job(const Summary& summary, Rankings& rankings) {
  ++rankings.jobs;
  rankings.totals.add(summary);
  for (const auto& crash : summary.crashes) count_crash(crash, summary.job, rankings.crashes);
  for (const auto& finding : summary.findings) {
    const std::string& peer = finding.facts.peer;
    const std::string& name = finding.facts.peer_name;
    if (!peer.empty() && finding.severity != Severity::kInfo && !finding.is_from_output())
      rankings.peers.count(peer, name.empty() ? peer : name, summary.job);
  }
  // A user can print anything, so a job's output never counts against a node or a peer.
  const Verdict& verdict = summary.verdict;
  for (const auto& node : summary.nodes)
    rankings.nodes.count(node, node, summary.job,
                         !verdict.is_from_output && verdict.nodes.count(node) > 0);
}

Json ranking_to_json(const Ranking& ranking, const char* key) {
  Json list = Json::array();
  for (const auto& entry : ranking.leaders()) {
    list.push_back({{key, entry.name}, {"count", entry.jobs.size()}, {"jobs", entry.jobs}});
    if (std::string_view(key) == "node") list.back()["blamed"] = entry.blamed;
  }
  return list;
}

std::string list_latest(const std::vector<std::uint32_t>& jobs) {
  std::vector<std::string> latest;
  for (auto job = jobs.rbegin(); job != jobs.rend() && latest.size() < kJobsShown; ++job)
    latest.push_back(std::to_string(*job));
  return join(latest, ",") + (jobs.size() > kJobsShown ? ",..." : "");
}

// Nodes that ran the same failed jobs cannot be told apart, so they are listed as a group, and none
// of them as a suspect.
Json suspects_to_json(const std::vector<Suspect>& suspects, bool are_single) {
  Json list = Json::array();
  for (const auto& suspect : suspects) {
    if ((suspect.nodes.size() == 1) != are_single) continue;
    list.push_back({{are_single ? "node" : "nodes", compress_hostlist(suspect.nodes)},
                    {"job_count", suspect.jobs},
                    {"failed", suspect.failed},
                    {"expected", std::round(suspect.expected * 10) / 10},
                    {"users", suspect.users},
                    {"failed_jobs", suspect.failed_jobs}});
  }
  return list;
}

void add_suspects(const std::vector<Suspect>& suspects, Page& page) {
  if (suspects.empty()) return;
  page.add("");
  page.add("Suspects, on which jobs fail far more often than the same users' do elsewhere:",
           Page::kStrong);
  for (const auto& suspect : suspects) {
    page.add(format("  {}{}: {} of {} failed, for {}; elsewhere {:.1f} would  ({})",
                    suspect.nodes.size() > 1 ? "one of " : "", compress_hostlist(suspect.nodes),
                    suspect.failed, count_of(suspect.jobs, "job"), count_of(suspect.users, "user"),
                    suspect.expected, list_latest(suspect.failed_jobs)));
  }
}

void add_ranking(const Ranking& ranking, std::string_view title, Page& page) {
  const auto leaders = ranking.leaders();
  if (leaders.empty()) return;
  page.add("");
  page.add(format("JOBS {}", title), Page::kStrong);
  for (const auto& entry : leaders) {
    page.add(format("{:>4} {}{}  ({})", entry.jobs.size(), entry.name,
                    entry.blamed > 0 ? format(", to blame in {}", entry.blamed) : "",
                    list_latest(entry.jobs)));
  }
}

}  // namespace

int run_top(const Config& config, const Request& request) {
  const auto filter = JobFilter::parse(request.filter);
  if (!filter) return give_up(filter.error(), kExitUsage);
  Rankings rankings(request.full ? std::numeric_limits<std::size_t>::max() : kRanksShown);
  OutcomeReader reader(config, *filter);
  // The search filters only by time, because the suspects' jobs are compared with all other jobs.
  JobFilter span;
  std::tie(span.start, span.end) = std::tie(filter->start, filter->end);
  span.with_clean = filter->with_clean || !request.filter.kinds.empty() || !reader.has_accounting();
  const auto whole = search_jobs(config, span, [&](const Summary& summary) {
    reader.add(summary);
    if (filter->accepts(summary)) count_job(summary, rankings);
  });
  std::size_t unrecorded = 0;
  reader.take_unrecorded([&](const Summary& summary) {
    if (!filter->accepts(summary)) return;
    count_job(summary, rankings);
    ++unrecorded;
  });
  const JobOutcomes outcomes = reader.finish();
  auto suspects = outcomes.find_suspects();
  for (auto& suspect : suspects) std::sort(suspect.failed_jobs.begin(), suspect.failed_jobs.end());
  std::vector<std::string> notes;
  if (auto gap = reader.describe_gap(); !gap.empty()) notes.push_back(std::move(gap));

  Page page(true, terminal_takes_colour());
  page.add(format("{}{}.", count_of(rankings.jobs, "troubled job"),
                  unrecorded > 0 ? format(", {} of them known only to Slurm", unrecorded) : ""));
  add_suspects(suspects, page);
  rankings.totals.add_to(page, request.row_width());
  add_ranking(rankings.crashes, "CRASH", page);
  add_ranking(rankings.peers, "PEER", page);
  add_ranking(rankings.nodes, "NODE", page);
  if (!notes.empty()) page.add("");
  for (const auto& note : notes) page.add(note);
  const Json document = {{"format", kFormatVersion},
                         {"job_count", rankings.jobs},
                         {"unrecorded_jobs", unrecorded},
                         {"compared_jobs", outcomes.size()},
                         {"suspects", suspects_to_json(suspects, true)},
                         {"suspect_groups", suspects_to_json(suspects, false)},
                         {"notes", notes},
                         {"causes", rankings.totals.causes_to_json()},
                         {"users", rankings.totals.users_to_json()},
                         {"crashes", ranking_to_json(rankings.crashes, "signature")},
                         {"peers", ranking_to_json(rankings.peers, "peer")},
                         {"nodes", ranking_to_json(rankings.nodes, "node")}};
  print(request.json ? to_document(document) : page.text());
  return whole ? 0 : kExitFailure;
}

}  // namespace stepmortem
