#include "cli/findings/stacks.h"

#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/output/stack_json.h"
#include "cli/output/stack_text.h"
#include "cli/remote/ask_nodes.h"
#include "cli/remote/ask_recorder.h"
#include "cli/slurm/node_table.h"
#include "cli/summary/name_frames.h"
#include "cli/summary/stack_summary.h"
#include "common/base/child.h"
#include "common/base/console.h"
#include "common/base/hostlist.h"
#include "common/events/job_query.h"

namespace stepmortem {
namespace {

constexpr std::size_t kStacksShown = 8;
constexpr std::size_t kMostNotesKept = 16;

// The nodes' answers, merged as they arrive.
struct Survey {
  void take(const std::string& node, std::string_view answer) {
    const auto reported = decode_answer<event::NodeStacks>(answer);
    if (!reported) {
      unanswered[reported.error().message].insert(node);
      return;
    }
    if (!nodes.insert(node).second) return;
    merger.add(node, reported->seen, [&](const std::string& id) {
      const auto* found = first_of(reported->stacks, [&](auto& stack) { return stack.id == id; });
      return found ? &found->stack : nullptr;
    });
    for (const auto& note : reported->notes) {
      if (notes.size() < kMostNotesKept) notes.insert(note);
    }
  }

  std::optional<std::uint32_t> job;
  StackMerger merger;
  std::set<std::string> nodes, notes;
  Unanswered unanswered;
};

Result<std::set<std::string>> find_nodes_of(const Config& config, std::uint32_t job) {
  const auto reported = ask_controller(config, job, Deadline::after(kSlurmTimeout));
  if (!reported && reported.error().code != ENOENT) return reported.error();
  if (!reported) {
    return Error{
        format("Slurm does not know job {0}; if it has ended, try \"stepmortem show {0}\"", job)};
  }
  if (reported->state() == SlurmState::kPending || reported->state() == SlurmState::kConfiguring)
    return Error{format("job {} is {}, and has no processes yet", job, reported->state_name)};
  if (holds_nodes(reported->state())) return expand_hostlist(reported->nodes);
  return Error{format("job {0} has ended ({1}); \"stepmortem show {0}\" has what was recorded", job,
                      reported->state_name)};
}

Result<void> survey_job(const Config& config, const JobName& name, Duration timeout,
                        Survey& survey) {
  if (geteuid() != 0) return Error{"only root can take a job's stacks"};
  const auto job = name.alias.empty()
                       ? name.id
                       : ask_for_job_id(config, name.alias, Deadline::after(kSlurmTimeout));
  auto nodes = job ? find_nodes_of(config, *job) : job.error();
  if (!nodes) return nodes.error();
  survey.job = *job;
  const auto which = name.step.empty() ? format("{}", *job) : format("{}.{}", *job, name.step);
  const auto take = [&](const std::string& node, std::string_view answer) {
    survey.take(node, answer);
  };
  // This node is asked from a child, so that its ranks are sampled at the same moment as the
  // others.
  std::optional<Child> here;
  if (nodes->erase(config.node) > 0) {
    here.emplace(ChildTask{"the question to the recorder", timeout, [&](int output) {
                             write_all(output, ask_recorder_for_stacks(config, {*job, name.step}));
                           }});
  }
  for (auto& [why, silent] :
       ask_nodes(config, *nodes, {{"stacks", which, "--here"}, kRecorderAnswerTimeout},
                 Deadline::after(timeout), take)) {
    survey.unanswered[why].merge(silent);
  }
  if (!here) return {};
  here->renew_time_limit();  // The child may have been waiting for room in its pipe.
  const auto done = here->wait();
  if (done) take(config.node, here->output());
  if (!done) survey.unanswered[done.error().message].insert(config.node);
  return {};
}

Result<void> survey_input(Survey& survey) {
  AnswerJoiner answers(
      [&](const std::string& node, std::string_view answer) { survey.take(node, answer); });
  auto read = for_each_line(STDIN_FILENO, "standard input",
                            [&](std::string_view line) { answers.add(line); });
  if (read && survey.nodes.empty() && survey.unanswered.empty())
    return Error{"standard input has no answer of \"stepmortem stacks JOB --here\""};
  return read;
}

std::vector<std::string> list_notes(const Survey& survey) {
  std::vector<std::string> notes;
  for (const auto& [why, nodes] : survey.unanswered)
    notes.push_back(format("No stacks from {}: {}.", compress_hostlist(nodes), why));
  notes.insert(notes.end(), survey.notes.begin(), survey.notes.end());
  return notes;
}

std::string survey_to_json(const Survey& survey, const JobStacks& stacks,
                           const std::vector<std::string>& sentences) {
  std::set<std::string> silent;
  for (const auto& [why, nodes] : survey.unanswered) silent.insert(nodes.begin(), nodes.end());
  Json json = stacks_to_json(stacks);
  json.update({{"format", kFormatVersion},
               {"summary", join(sentences, ". ")},
               {"nodes", compress_hostlist(survey.nodes)},
               {"silent_nodes", compress_hostlist(silent)},
               {"notes", list_notes(survey)}});
  put(json, "job", survey.job);
  return to_document(json);
}

std::string survey_to_text(const Survey& survey, const JobStacks& stacks,
                           const std::vector<std::string>& sentences, bool full) {
  Page page(full, terminal_takes_colour());
  page.add(format("{} on {}", survey.job ? format("Job {}", *survey.job) : "A job",
                  count_of(survey.nodes.size(), "node")),
           Page::kStrong);
  page.add("");
  for (const auto& sentence : sentences) page.add(sentence + ".");
  add_stacks(stacks, kStacksShown, page);
  const auto notes = list_notes(survey);
  if (!notes.empty()) page.add("");
  for (const auto& note : notes) page.add(note);
  return page.text();
}

int print_survey(Survey& survey, const Request& request) {
  if (survey.nodes.empty()) {
    for (const auto& note : list_notes(survey)) complain(note);
    return kExitFailure;
  }
  JobStacks stacks = survey.merger.take(!survey.unanswered.empty());
  for (auto& note : name_frames(stacks_to_name(stacks), request.symbols_dir))
    survey.notes.insert(std::move(note));
  auto sentences = summarize_stacks(stacks);
  sentences.push_back(stacks.own.empty() ? "No process of it was found"
                                         : describe_progress(stacks, Moment::kNow));
  print(request.json ? survey_to_json(survey, stacks, sentences)
                     : survey_to_text(survey, stacks, sentences, request.full));
  return 0;
}

}  // namespace

int run_stacks(const Config& config, const Request& request) {
  const auto timeout = time_for_nodes(request);
  if (!timeout) return give_up(timeout.error(), kExitUsage);
  const auto symbols = list_directory(request.symbols_dir.empty() ? "/" : request.symbols_dir);
  if (!symbols) return give_up(symbols.error(), kExitFailure);
  const bool reads_input = request.choice.job == "-" && !request.here;
  const auto name = reads_input ? JobName() : parse_job_name(request.choice.job);
  if (!name) return give_up(name.error(), kExitUsage);
  if (request.here) {
    if (!name->alias.empty()) return give_up(Error{"--here takes a job's plain id"}, kExitUsage);
    print(to_answer_lines(config.node, ask_recorder_for_stacks(config, {name->id, name->step})));
    return 0;
  }
  Survey survey;
  const auto done =
      reads_input ? survey_input(survey) : survey_job(config, *name, *timeout, survey);
  return done ? print_survey(survey, request) : give_up(done.error(), kExitFailure);
}

}  // namespace stepmortem
