#include "recorder/evidence/step_output.h"

#include "common/config/slurm_command.h"
#include "recorder/evidence/file_systems.h"
#include "recorder/evidence/lost_gpus.h"
#include "recorder/evidence/shared_output.h"
#include "recorder/evidence/written_files.h"

namespace stepmortem {
namespace {

constexpr std::chrono::seconds kOutputTimeout{5};
constexpr std::size_t kLongestPath = 1024;
// In a longer time, other programs are likely to have written files too.
constexpr std::chrono::milliseconds kLongestUnseen{200};

template <typename T, typename Take>
void submit_to_users_queue(const StepPointer& step, Work<T> work, Take take) {
  step->submit(question(step->user_queue("output"), kOutputTimeout, std::move(work), take), 2);
}

// `take` gets the mount point, or an empty string if none is known to be full.
void ask_for_full_file_system(const StepPointer& step, const std::string& path,
                              const std::function<void(const std::string& point)>& take) {
  const auto find = [path] { return find_full_file_system(path); };
  submit_to_users_queue(step, as_job_user<std::string>(step->user(), find),
                        [take](const Result<std::string>& point) {
                          take(point.value_or("").substr(0, kLongestPath));
                        });
}

Finding* find_storage_full(event::Log& log) {
  return first_of(log.findings, [](auto& one) { return one.kind == kind::kStorageFull; });
}

// The message of a failed write does not say which file system is full, so that is added first.
void record_reading(const StepPointer& step, event::Log log) {
  if (log.findings.empty() && log.notices.empty() && log.last_lines.empty()) return;
  const auto doubts_gpu = [](const Finding& one) {
    return one.meaning().scope == Scope::kGpu && one.blame == Blame::kUnknown;
  };
  if (any_of(log.findings, doubts_gpu)) record_gpus_lost_before(step);
  if (!find_storage_full(log)) return step->write(log);
  const auto record = [step, log](const std::string& point) mutable {
    if (!point.empty()) {
      Finding& full = *find_storage_full(log);
      full.fields["file_system"] = point;
      full.detail = format("{} is full: {}", point, full.detail);
    }
    step->write(log);
  };
  ask_for_full_file_system(step, text_at(find_storage_full(log)->fields, "path"), record);
}

// Slurm's default names have the job's id, or those of the array and the task.
bool may_be_shared(WatchedStep& step, const JobOutput& file) {
  const auto& [array, task] = step.facts().array_task;
  const auto is_in_name = [&](std::int64_t number) {
    return has_number_in_name(file.path, number);
  };
  const bool is_own = array == 0 ? is_in_name(step.id().job)
                                 : is_in_name(array) && is_in_name(task) && task != array;
  return step.id().step == kBatchStep && !is_own;
}

void record_unless_shared(const StepPointer& step, const BatchOutput& output, event::Log log) {
  const auto record = [step, log = std::move(log)](const Result<std::string>& others) mutable {
    if (!others) step->note("It is not known whether other jobs share the job's output.");
    if (!others || others->empty()) return record_reading(step, log);
    log.shared_with = *others;
    leave_out_what_may_be_anothers(log, step->id().job);
    step->write(log);
  };
  const auto list = [step, output] { return list_concurrent_jobs(step->config(), output); };
  auto work = as_root_then_job_user<std::string>(step->user(), list, find_jobs_sharing_output);
  step->submit(question("controller", 3 * kOutputTimeout, std::move(work), record), 8);
}

event::Log choose_what_to_keep(const WatchedStep& step, const JobOutput& file,
                               event::LogSource source, OutputReading answer) {
  event::Log log{source, std::move(answer.reading.findings), std::move(answer.reading.notices)};
  if (file.written_since) log.path = file.path;
  // A command's standard output may be the user's data.
  if (file.step_failed && (log.path.empty() || source == event::LogSource::kStderr))
    log.last_lines = std::move(answer.last_lines);
  for (auto& finding : log.findings) {
    if (file.is_guessed && finding.blame != Blame::kApplication) finding.blame = Blame::kUnknown;
  }
  if (step.job->troubled) return log;
  // Only a utility has failed, which is no trouble unless the site was the reason.
  erase_if(log.findings, [](const Finding& one) { return one.meaning().role != Role::kCause; });
  log.notices.clear();
  return log;
}

void read_file_of(const StepPointer& step, const JobOutput& file, event::LogSource source) {
  const auto record = [step, file, source](const Result<OutputReading>& answer) {
    // A script may well remove a file of its own.
    if (!answer && (file.written_since || !step->job->troubled)) return;
    if (!answer) return step->write_log(source, answer.error());
    event::Log log = choose_what_to_keep(*step, file, source, distrust(*answer));
    if ((log.findings.empty() && log.last_lines.empty()) || !log.path.empty() ||
        !may_be_shared(*step, file))
      return record_reading(step, std::move(log));
    const BatchOutput output{step->id().job,
                             file,
                             source,
                             step->facts().started,
                             answer->others_may_write,
                             any_of(log.findings, blames_the_site)};
    record_unless_shared(step, output, std::move(log));
  };
  const auto load = [step] { return Result(load_output_rules(step->config())); };
  const auto read = [file](const OutputRules& rules) { return read_job_output(rules, file); };
  submit_to_users_queue(step, as_root_then_job_user<OutputReading>(step->user(), load, read),
                        record);
}

// If the output's own file system is full, the program's complaint about that is lost too.
void check_room_for_output(const StepPointer& step, const std::string& path) {
  ask_for_full_file_system(step, path, [step](const std::string& point) {
    if (point.empty()) return;
    Finding full(kind::kStorageFull, format("{}, which holds the job's output, is full", point),
                 "Check space and inodes there with df and df -i.");
    full.fields["file_system"] = point;
    step->write_log(event::LogSource::kNode, LogReading{{full}});
  });
}

void explain_unopened_output(const StepPointer& step) {
  const auto show_job = [step] {
    return run_slurm_command(step->config(), "scontrol",
                             {"show", "job", std::to_string(step->id().job)},
                             Deadline::after(std::chrono::seconds(3)));
  };
  const auto record = [step](Result<event::StepOutput> output) {
    if (!output) return;
    for (auto* text : {&output->stderr_path, &output->stdout_path, &output->problem})
      text->resize(std::min(text->size(), kLongestPath));
    step->write(*output);
  };
  submit_to_users_queue(
      step,
      as_root_then_job_user<event::StepOutput>(step->user(), show_job, find_why_output_failed),
      record);
}

void read_commands_file(const StepPointer& step, const OpenFile& file, event::LogSource source,
                        bool is_guessed = false) {
  if (file.path.size() > kLongestPath ||
      has(std::array<std::string, 3>{"", step->output.stderr_path, step->output.stdout_path},
          file.path))
    return;
  const Duration since = step->facts().started - step->config().clock_skew;
  read_file_of(step,
               {file.path, *step->facts().uid, 0, true, since, file.is_appended_to, is_guessed},
               source);
}

// Such a file may as well hold data, so it is treated like a standard output. The command before
// may have made one too. But the tasks of an array fail together, and any of several may be
// another's.
void search_for_commands_files(const StepPointer& step, const Command& command) {
  const auto folder =
      command.files.folder.empty() ? folder_of(step->output.stderr_path) : command.files.folder;
  if (!starts_with(folder, "/")) return;
  const auto find = [folder, owner = *step->facts().uid, command] {
    return find_files_written(folder, owner, command.started, command.ended);
  };
  const auto read = [step, known = command.files](const Result<std::vector<std::string>>& paths) {
    if (!paths || paths->size() > (step->facts().array_task.first == 0 ? 2U : 1U)) return;
    for (const auto& path : *paths) {
      if (path != known.out.path && path != known.error.path)
        read_commands_file(step, {path}, event::LogSource::kStdout, true);
    }
  };
  submit_to_users_queue(step, as_job_user<std::vector<std::string>>(step->user(), find), read);
}

// As in `python3 train.py > train.log 2>&1`, Slurm's own file may have none of the errors.
void read_files_of_failed_command(const StepPointer& step) {
  const auto command = step->commands.find_failure();
  if (!command) return;
  const OutputFiles& files = command->files;
  read_commands_file(step, files.error, event::LogSource::kStderr);
  if (files.out.path != files.error.path)
    read_commands_file(step, files.out, event::LogSource::kStdout);
  if (!files.were_seen && !command->is_task && command->ended - command->started < kLongestUnseen)
    search_for_commands_files(step, *command);
}

}  // namespace

void record_step_output(const StepPointer& step, bool command_failed) {
  const bool has_failed = step->failed || command_failed;
  const RecordedStep& facts = step->facts();
  const message::StepEnded& reported = step->output;
  if (has_failed && (!reported.stderr_path.empty() || !reported.stdout_path.empty()))
    step->write(event::StepOutput{reported.stderr_path, reported.stdout_path});
  if (!step->config().job_output || !facts.uid) return;
  const auto file = [&](const std::string& path, std::int64_t offset) {
    return JobOutput{path, *facts.uid, static_cast<std::uint64_t>(offset), has_failed};
  };
  if (facts.failed_before_user_init && step->id().step == kBatchStep) explain_unopened_output(step);
  if (!reported.stderr_path.empty())
    read_file_of(step, file(reported.stderr_path, reported.stderr_offset),
                 event::LogSource::kStderr);
  if (!reported.stdout_path.empty())
    read_file_of(step, file(reported.stdout_path, reported.stdout_offset),
                 event::LogSource::kStdout);
  if (has_failed) read_files_of_failed_command(step);
  if (step->failed && !reported.stderr_path.empty())
    check_room_for_output(step, reported.stderr_path);
}

}  // namespace stepmortem
