#include "cli/sources/job_source.h"

#include <cerrno>

#include "cli/files/event_input.h"
#include "cli/files/input_file.h"
#include "cli/slurm/job_state.h"
#include "cli/slurm/running_steps.h"
#include "cli/slurm/slurm_time.h"
#include "cli/sources/archive_reader.h"
#include "cli/sources/spool_search.h"
#include "cli/summary/cuts.h"
#include "cli/summary/owner_view.h"
#include "cli/summary/slurms_answer.h"
#include "common/base/hostlist.h"
#include "common/events/job_query.h"
#include "common/events/spool.h"

namespace stepmortem {
namespace {

Error no_record(const std::string& job, const std::string& where) {
  return {
      format(
          "no record of job {} in {}: it ran on other nodes, without the plugin, or too long ago",
          job, where),
      ENOENT};
}

Error with_access_hint(const Error& error) {
  if (error.code != EACCES) return error;
  return {error.message + "; records are for root and AdminGroup", EACCES};
}

std::string find_node_list(const Config& config, std::uint32_t job) {
  for (const auto& event : read_job_events(config, job).value_or({}).list) {
    const auto start = event.as<event::StepStart>();
    if (start && !expand_hostlist(start->job_nodes).empty()) return start->job_nodes;
  }
  return ask_slurm(config, job, false).value_or({}).nodes;
}

// Root will paste this command into a shell, and the list of nodes may come from a job's
// environment, so the list is checked.
std::string suggest_collect(const JobName& name, std::string nodes) {
  if (nodes.empty() || !is_alphanumeric(nodes, "[],-_.")) nodes = "NODES";
  return format(
      "Ask the nodes instead, with --collect or by: clush -N -w '{}' stepmortem export {} | "
      "stepmortem show -",
      nodes, name.alias.empty() ? std::to_string(name.id) : name.alias);
}

std::string explain_no_record(const Config& config, const JobName& name,
                              const event::JobState& reported) {
  const SlurmState state = reported.state();
  if (state == SlurmState::kPending) return format("it is pending ({}).", reported.reason_name);
  if (reported.nodes.empty())
    return format("Slurm says that it is {}, and gave it no node.", reported.state_name);
  const bool is_running = !shows_end_of_run(state) || state == SlurmState::kSuspended;
  const char* why = config.archive_dir.empty() ? "without ArchiveDir its events stay on its nodes"
                    : is_running ? "a job's events reach the archive only once a step has ended"
                    : state == SlurmState::kCompleted
                        ? "a job that ends well on one node is not archived"
                        : "its events may still be on their way, or no step of it began";
  return format("Slurm says that it is {} on {}, and {}. {}", reported.state_name, reported.nodes,
                why, suggest_collect(name, reported.nodes));
}

// What load_summary() needs to explain why a job has no record.
struct Absence {
  std::optional<event::JobState> reported;
  std::optional<RemovalMark> cut;
  std::vector<std::string> notes;
};

std::string describe_places(const Config& config, const JobChoice& choice) {
  return config.spool_dir + (config.archive_dir.empty() ? "" : " or " + config.archive_dir) +
         (choice.collect ? ", or on the nodes that answered" : "");
}

Error explain_absence(const Config& config, const JobName& name, const JobChoice& choice,
                      const Absence& absence) {
  const auto& [reported, cut, notes] = absence;
  const std::string& job = choice.job;
  const auto where = describe_places(config, choice);
  const auto cause = cut && may_be_cut_of(*cut, reported)
                         ? format("job {} was cut: {}.{}", job, describe_cut(*cut),
                                  choice.collect || choice.owner
                                      ? ""
                                      : " Its nodes may still have them: try --collect.")
                     // A user must not be able to tell another's job from one that does not exist.
                     : choice.owner
                         ? format(
                               "no record of job {} among your jobs; one that is still running, or "
                               "that ended well, may have none",
                               job)
                     : reported && (!choice.collect || reported->nodes.empty())
                         ? format("no record of job {} in {}: {}", job, where,
                                  explain_no_record(config, name, *reported))
                         : no_record(job, where).message + ".";
  return Error{choice.owner || notes.empty() ? cause : format("{} {}", cause, join(notes, " ")),
               ENOENT};
}

MissingRecord describe_missing(const Config& config, const JobName& name, const JobChoice& choice,
                               const Absence& absence) {
  const bool was_cut = absence.cut && may_be_cut_of(*absence.cut, absence.reported);
  MissingRecord missing{absence.notes, absence.notes.empty() && !was_cut};
  if (was_cut) missing.notes.push_back(format("The job was cut: {}.", describe_cut(*absence.cut)));
  // Where nothing is installed, the nodes have nothing either.
  if (!choice.collect && (path_exists(config.file) || path_exists(config.spool_dir))) {
    missing.notes.push_back(
        format("It has no record in {}. {}", describe_places(config, choice),
               suggest_collect(name, absence.reported ? absence.reported->nodes : "")));
  }
  return missing;
}

Result<void> read_named_job(const Config& config, const JobName& name, const JobChoice& choice,
                            const LineSink& sink) {
  if (choice.collect) {
    if (auto collected = collect_events(config, name, *choice.collect, sink); !collected)
      return collected;
  }
  const auto found = name.alias.empty() ? name.id : find_in_spool(config, name);
  if (!found && found.error().code != ENOENT && config.archive_dir.empty()) return found.error();
  std::uint32_t id = found.value_or(0);
  if (!config.archive_dir.empty()) {
    auto read = read_archive(
        config, {id == 0 ? name : JobName{id}}, [&](std::uint32_t job) { id = job; }, sink);
    if (!read && (choice.owner || choice.needs_whole_archive)) return read;
    if (!read && choice.collect)
      sink.note(format("Not all could be read: {}.", read.error().message));
    if (!read && !choice.collect)
      sink.note(format("Not all could be read: {}. {}", read.error().message,
                       suggest_collect(name, id == 0 ? "" : find_node_list(config, id))));
  }
  const auto events = read_from_spool(config, id);
  if (!events && config.archive_dir.empty()) return events.error();
  if (!events) sink.note(events.error().message + ".");
  if (!events) return {};
  for (const auto& event : events->list) sink.line(to_line(event.json), {config.spool_dir});
  for (const auto& note : events->notes) sink.note(note);
  return {};
}

std::string describe_earlier_job(const Summary& earlier) {
  return format("An earlier job had this id, at {}; --before {} shows it.",
                format_time(earlier.started),
                format_time(earlier.started + std::chrono::seconds(1)));
}

Result<Summary> choose(std::vector<Summary> summaries, const std::string& before_text,
                       const std::string& step) {
  if (!before_text.empty()) {
    const auto before = parse_slurm_time(before_text);
    if (!before) return before.error();
    while (!summaries.empty() && summaries.back().started >= *before) summaries.pop_back();
    if (summaries.empty())
      return Error{format("no job of this id began before {}", format_time(*before))};
  }
  Summary& latest = summaries.back();
  if (summaries.size() > 1)
    latest.notes.push_back(describe_earlier_job(summaries[summaries.size() - 2]));
  if (!step.empty() && latest.steps.empty())
    return Error{format("no record of step {} of job {}", step, latest.job), ENOENT};
  return std::move(latest);
}

// Asks Slurm for the id of an array's task, because the archive's link may lead to the task of an
// earlier array with the same id.
JobName with_present_id(const Config& config, JobName name, const JobChoice& choice) {
  if (!contains(name.alias, "_") || !choice.before.empty() || config.archive_dir.empty())
    return name;
  const auto id = ask_for_job_id(config, name.alias, Deadline::after(std::chrono::seconds(2)));
  // Pending tasks and the last task all have the array's own id, which therefore says nothing.
  return id && *id != name.id ? JobName{*id, "", name.step} : name;
}

// Returns the events that the command adds itself: when it read the archive, and Slurm's answer.
std::vector<Event> make_reader_events(const Config& config, const JobName& name,
                                      const JobChoice& choice, const CollectedJob& collected) {
  if (collected.jobs.empty() && !name.alias.empty()) return {};
  const auto job =
      collected.jobs.empty() ? name.id : static_cast<std::uint32_t>(*collected.jobs.begin());
  std::vector<Event> events;
  if (!config.archive_dir.empty() && !choice.collect)
    events.push_back(readers_event(config, job, event::ArchiveRead()));
  if (!choice.before.empty()) return events;
  const auto reported =
      ask_slurm(config, job, collected.node_steps.empty() || lacks_a_node(collected.node_steps));
  if (reported && (!choice.owner || reported->uid == choice.owner))
    events.push_back(
        readers_event(config, job, choice.owner ? without_other_users(*reported) : *reported));
  return events;
}

void add_to_last_step(const RecordedList<event::Log>& logs, std::vector<NodeStep>& node_steps) {
  NodeStep* last = nullptr;
  for (auto& one : node_steps) {
    if (!one.clean && one.step != kExternStep && (!last || one.started > last->started))
      last = &one;
  }
  if (last) last->logs.insert(last->logs.end(), logs.begin(), logs.end());
}

Result<Summary> summarize_named_job(const Config& config, const JobName& name,
                                    const JobChoice& choice, CollectedJob collected,
                                    MissingRecord& missing) {
  if (choice.owner) keep_owners_steps(collected, *choice.owner);
  add_to_last_step(choice.first_components_output, collected.node_steps);
  Absence absence{collected.slurm, std::nullopt, collected.notes};
  if (collected.cuts.count("") > 0) absence.cut = collected.cuts.at("");
  auto summaries = summarize(std::move(collected), {config.clock_skew, name.step});
  if (choice.owner)
    erase_if(summaries, [&](const Summary& summary) { return summary.uid != choice.owner; });
  missing = describe_missing(config, name, choice, absence);
  if (summaries.empty()) return explain_absence(config, name, choice, absence);
  if (const Summary& earlier = summaries.back(); earlier.later_job) {
    absence.notes.push_back(describe_earlier_job(earlier));
    missing.notes.push_back(absence.notes.back());
    Error error = explain_absence(config, name, choice, absence);
    if (earlier.array_job == earlier.job) error.code = ESRCH;
    return error;
  }
  missing.is_of_step = summaries.back().has_record;
  auto summary = choose(std::move(summaries), choice.before, name.step);
  if (summary && choice.owner) adapt_to_owner(*summary);
  return summary;
}

}  // namespace

Result<Events> read_from_spool(const Config& config, std::uint32_t job) {
  auto events = read_job_events(config, job);
  if (!events) return with_access_hint(events.error());
  add_faults_of_running_steps(config, *events);
  return events;
}

Result<std::uint32_t> find_in_spool(const Config& config, const JobName& name) {
  if (name.alias.empty()) {
    const auto events = read_from_spool(config, name.id);
    if (!events) return events.error();
    if (events->list.empty()) return no_record(std::to_string(name.id), config.spool_dir);
    return name.id;
  }
  const auto job = find_alias_in_spool(config, name);
  if (!job) return with_access_hint(job.error());
  if (!*job) return no_record(name.alias, config.spool_dir);
  return **job;
}

Result<Summary> load_summary(const Config& config, const JobChoice& choice,
                             const std::function<void(std::string_view)>& on_line,
                             MissingRecord* missing) {
  Collector collector;
  const LineSink sink{[&](std::string_view line, const LineSource& source) {
                        if (choice.owner)
                          return collector.add(without_other_users(config, line), source);
                        collector.add(line, source);
                        if (on_line) on_line(line);
                      },
                      [&](std::string note) { collector.note(std::move(note)); }};
  auto name = parse_job_name(choice.job);
  if (name) name = with_present_id(config, *name, choice);
  const std::string source = input_name(choice.job);
  const bool is_file = choice.job == "-" || path_exists(choice.job) || contains(choice.job, "/") ||
                       ends_with(choice.job, "gz");
  if (!name && (choice.collect || choice.owner)) return name.error();
  const auto read = name      ? read_named_job(config, *name, choice, sink)
                    : is_file ? read_event_input(choice.job, sink)
                              : name.error();
  if (!read && choice.owner && read.error().code != ETIMEDOUT)
    return Error{read.error().message, EIO};
  if (!read) return read.error();
  CollectedJob collected = collector.finish();
  if (collected.jobs.size() > 1) {
    return Error{format("{} has events of jobs {}; give those of one", source,
                        compress_numbers(collected.jobs))};
  }
  if (name) {
    for (const auto& event : make_reader_events(config, *name, choice, collected)) {
      collected.add(event);
      if (on_line) on_line(to_line(event.json));
    }
    MissingRecord unwanted;
    return summarize_named_job(config, *name, choice, std::move(collected),
                               missing ? *missing : unwanted);
  }
  auto notes = collected.notes;
  auto summaries = summarize(std::move(collected), {config.clock_skew});
  if (!summaries.empty()) return choose(std::move(summaries), choice.before, "");
  notes.insert(notes.begin(), format("no job's events in {}; expected a bundle, or the lines that "
                                     "`stepmortem export` prints without --json.",
                                     source));
  return Error{join(notes, " ")};
}

}  // namespace stepmortem
