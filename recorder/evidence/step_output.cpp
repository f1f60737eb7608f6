#include "recorder/evidence/step_output.h"

#include "recorder/evidence/file_systems.h"
#include "recorder/evidence/shared_output.h"

namespace stepmortem {
namespace {

constexpr std::chrono::seconds kOutputTimeout{5};
constexpr std::size_t kLongestPath = 1024;

template <typename T>
void ask_as_user(const StepPointer& step, Helpers& helpers, std::function<Result<T>()> ask,
                 std::function<void(Result<T>)> take) {
  helpers.submit(
      question<T>(step->user_lane("output"), kOutputTimeout, std::move(ask), std::move(take)), 2);
}

// A write that fails does not say where.
void name_full_file_system(const StepPointer& step, const JobOutput& file, event::LogSource source,
                           LogReading reading, Helpers& helpers) {
  const auto path = text_at(
      first_of(reading.findings, [](auto& one) { return one.kind == kind::kStorageFull; })->fields,
      "path");
  const auto record = [step, source,
                       reading = std::move(reading)](const Result<std::string>& point) mutable {
    Finding& full =
        *first_of(reading.findings, [](auto& one) { return one.kind == kind::kStorageFull; });
    if (point && !point->empty()) {
      full.fields["file_system"] = point->substr(0, kLongestPath);
      full.detail = format("{} is full: {}", text_at(full.fields, "file_system"), full.detail);
    }
    step->write_log(source, reading);
  };
  ask_as_user<std::string>(
      step, helpers, [file, path] { return find_full_file_system(file, path); }, record);
}

void record_reading(const StepPointer& step, const JobOutput& file, event::LogSource source,
                    LogReading reading, Helpers& helpers) {
  if (any_of(reading.findings, [](auto& one) { return one.kind == kind::kStorageFull; }))
    return name_full_file_system(step, file, source, std::move(reading), helpers);
  step->write_log(source, reading);
}

// Slurm's default names have the job's id, or those of the array and the task.
bool may_be_shared(WatchedStep& step, const JobOutput& file) {
  const auto& [array, task] = step.facts().array_task;
  const auto is_in_name = [&](std::int64_t number) {
    return has_number_in_name(file.path, number);
  };
  const bool is_own = array == 0 ? is_in_name(step.id().job)
                                 : is_in_name(array) && is_in_name(task) && task != array;
  return step.id().step == "batch" && !is_own;
}

void record_unless_shared(const StepPointer& step, const BatchOutput& output, LogReading reading,
                          Helpers& helpers) {
  const auto record = [step, file = output.file, source = output.source,
                       reading = std::move(reading), &helpers](const Result<std::string>& others) {
    if (!others) step->note("It is not known whether other jobs share the job's output.");
    if (!others || others->empty()) return record_reading(step, file, source, reading, helpers);
    event::Log log{source, reading.findings, reading.notices, *others};
    leave_out_what_may_be_anothers(log, step->id().job);
    step->write(log);
  };
  helpers.submit(
      question<std::string>(
          "controller", 3 * kOutputTimeout,
          [step, output] { return find_jobs_sharing_output(step->config(), output); }, record),
      8);
}

void read_file_of(const StepPointer& step, const JobOutput& file, event::LogSource source,
                  Helpers& helpers) {
  const auto record = [step, file, source, &helpers](const Result<OutputReading>& answer) {
    if (!answer) return step->write_log(source, answer.error());
    LogReading reading = distrust(answer->reading);
    if (reading.findings.empty() || !may_be_shared(*step, file))
      return record_reading(step, file, source, std::move(reading), helpers);
    const BatchOutput output{step->id().job,
                             file,
                             source,
                             step->facts().started,
                             answer->others_may_write,
                             any_of(reading.findings, blames_the_site)};
    record_unless_shared(step, output, std::move(reading), helpers);
  };
  ask_as_user<OutputReading>(
      step, helpers, [step, file] { return read_job_output(step->config(), file); }, record);
}

// The program's complaint is then lost too.
void check_room_for_output(const StepPointer& step, const JobOutput& file, Helpers& helpers) {
  const auto record = [step](const Result<std::string>& point) {
    if (!point || point->empty()) return;
    const auto name = point->substr(0, kLongestPath);
    Finding full(kind::kStorageFull, format("{}, which holds the job's output, is full", name),
                 "Check space and inodes there with df and df -i.");
    full.fields["file_system"] = name;
    step->write_log(event::LogSource::kNode, LogReading{{full}});
  };
  ask_as_user<std::string>(
      step, helpers, [file] { return find_full_file_system(file, file.path); }, record);
}

void explain_unopened_output(const StepPointer& step, const JobOutput& user, Helpers& helpers) {
  const auto record = [step](Result<event::StepOutput> output) {
    if (!output) return;
    for (auto* text : {&output->stderr_path, &output->stdout_path, &output->problem})
      text->resize(std::min(text->size(), kLongestPath));
    step->write(*output);
  };
  ask_as_user<event::StepOutput>(
      step, helpers,
      [step, user] { return find_why_output_failed(step->config(), step->id().job, user); },
      record);
}

}  // namespace

void record_step_output(const StepPointer& step, Helpers& helpers) {
  const RecordedStep& facts = step->facts();
  const message::StepEnded& told = step->output;
  if (step->failed && (!told.stderr_path.empty() || !told.stdout_path.empty()))
    step->write(event::StepOutput{told.stderr_path, told.stdout_path});
  if (!step->config().job_output || !facts.uid) return;
  const auto file = [&](const std::string& path, std::int64_t offset) {
    return JobOutput{path, *facts.uid, facts.gid, static_cast<std::uint64_t>(offset), step->failed};
  };
  if (facts.failed_before_user_init && step->id().step == "batch")
    explain_unopened_output(step, file("", 0), helpers);
  if (!told.stderr_path.empty())
    read_file_of(step, file(told.stderr_path, told.stderr_offset), event::LogSource::kStderr,
                 helpers);
  if (!told.stdout_path.empty())
    read_file_of(step, file(told.stdout_path, told.stdout_offset), event::LogSource::kStdout,
                 helpers);
  if (step->failed && !told.stderr_path.empty())
    check_room_for_output(step, file(told.stderr_path, 0), helpers);
}

}  // namespace stepmortem
