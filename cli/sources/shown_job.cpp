#include "cli/sources/shown_job.h"

#include <array>
#include <cerrno>
#include <utility>

#include "cli/slurm/job_inquiry.h"
#include "cli/slurm/related_jobs.h"
#include "cli/sources/unrecorded_jobs.h"
#include "cli/summary/components.h"
#include "cli/summary/slurms_answer.h"

namespace stepmortem {
namespace {

// Slurm allows no more than this.
constexpr std::uint32_t kMostComponents = 128;
constexpr const char* kSacctWasSilent =
    "sacct did not answer in time, so what it knows is left out.";

// What the archive and the spool have of one job.
struct Lookup {
  Result<Summary> summary;
  MissingRecord missing;
};

bool lacks_record(const Result<Summary>& summary) {
  return summary ? !summary->has_record
                 : has(std::array{ENOENT, ESRCH, EACCES}, summary.error().code);
}

class JobFinder {
 public:
  // With `no_record`, the records are not looked at.
  JobFinder(const Config& config, const JobChoice& choice, const JobName& name,
            std::optional<Error> no_record)
      : config_(config), choice_(choice), name_(name), no_record_(std::move(no_record)) {}

  Result<ShownJob> find() {
    // A component needs the first one too, which has the job's output.
    const auto ids = contains(name_.alias, "_") ? name_.alias : std::to_string(name_.id);
    JobInquiry inquiry(config_, ids);
    Lookup own = look_up(choice_);
    if (!own.summary && !lacks_record(own.summary)) return own.summary.error();
    slurm_ = inquiry.finish(lacks_record(own.summary) && !choice_.owner);
    if (choice_.owner)
      erase_if(slurm_.by_id, [&](auto& entry) { return entry.second.uid != choice_.owner; });
    unrecorded_.emplace(config_, ids, slurm_, choice_.owner.has_value());

    const MissingRecord missing = own.missing;
    Error no_record = own.summary ? Error() : own.summary.error();
    ShownJob shown{std::nullopt, find_recorded_array(own.summary)};
    if (is_whole_job() && (shown.array || lacks_record(own.summary))) {
      has_any_record_ |= shown.array.has_value();
      add_slurms_tasks(name_.id, slurm_, *unrecorded_, missing, shown.array);
    }
    // The last task adds nothing to its array's table, unless it has a record.
    if (!shown.array || !lacks_record(own.summary)) {
      auto summary = summarize_named(std::move(own));
      if (summary) shown.summary = with_particulars(std::move(*summary));
      if (!summary && !choice_.owner) return with_silence(summary.error());
    }
    if (!choice_.owner || (has_any_record_ && (shown.summary || shown.array))) return shown;
    no_record.code = missing.is_certain ? ENOENT : ESRCH;
    return no_record;
  }

 private:
  bool is_whole_job() const { return name_.alias.empty() && name_.step.empty(); }

  Lookup look_up(const JobChoice& choice) {
    MissingRecord missing;
    missing.is_among_own_jobs = no_record_.has_value();
    missing.is_certain = no_record_ && no_record_->code == ENOENT;
    auto summary = no_record_ ? *no_record_ : load_summary(config_, choice, {}, &missing);
    if (!summary && summary.error().code == EACCES)
      missing.notes.push_back(format("The spool is left out: {}.", summary.error().message));
    has_any_record_ |= bool(summary);
    return {std::move(summary), std::move(missing)};
  }

  const SlurmJob* find_in_slurm(const std::string& id) const {
    const auto* found = first_of(slurm_.by_id, [&](const auto& entry) {
      return entry.second.alias == id || std::to_string(entry.first) == id;
    });
    return found ? &found->second : nullptr;
  }

  std::optional<ArraySummary> find_recorded_array(const Result<Summary>& own) const {
    const SlurmJob* job = find_in_slurm(std::to_string(name_.id));
    const bool may_be_array =
        !lacks_record(own) ? own->array_job == name_.id
                           : (own || own.error().code == ENOENT) && (!job || job->is_array_task());
    if (!is_whole_job() || no_record_ || !may_be_array) return std::nullopt;
    return summarize_array(config_, name_.id, choice_.owner);
  }

  Result<Summary> summarize_named(Lookup own) {
    const SlurmJob* job =
        find_in_slurm(name_.alias.empty() ? std::to_string(name_.id) : name_.alias);
    const bool has_record = !lacks_record(own.summary);
    // A node that saw no trouble does not report the job's alias.
    if (has_record && own.summary->alias.empty() && job && is_same_job(*job, *own.summary))
      own.summary->alias = job->alias;
    const auto alias = has_record ? own.summary->alias : job ? job->alias : "";
    if (!contains(alias, "+")) return complete(std::move(own), job);
    const JobName component = parse_job_name(alias).value_or({});
    if (component.part == 0 && name_.alias.empty()) return summarize_components(std::move(own));
    if (component.part == 0 || !has_record) return complete(std::move(own), job);
    const Lookup first = look_up_component(component.id, 0, "", {});
    const auto output =
        first.summary ? output_of_script(*first.summary) : RecordedList<event::Log>();
    if (output.empty()) return std::move(own.summary);
    return complete(look_up_component(component.id, component.part, name_.step, output), job);
  }

  // Returns the recorded summary, or else one from Slurm's account of the job.
  Result<Summary> complete(Lookup lookup, const SlurmJob* job) {
    if (!job || !lacks_record(lookup.summary)) return std::move(lookup.summary);
    const bool lists_step = any_of(job->steps, [&](auto& one) { return one.name == name_.step; });
    if (!name_.step.empty() && !lists_step && (!job->steps.empty() || lookup.missing.is_of_step))
      return Error{format("no record of step {} of job {}", name_.step, job->shown_id())};
    return unrecorded_->summarize(*job, name_.step, lookup.missing);
  }

  // Slurm numbers the components in a row, and a plain id needs no search of the spool.
  Lookup look_up_component(std::uint32_t job, std::uint32_t part, const std::string& step,
                           RecordedList<event::Log> first_components_output) {
    JobChoice choice = choice_;
    choice.job = format("{}{}{}", job + part, step.empty() ? "" : ".", step);
    choice.first_components_output = std::move(first_components_output);
    Lookup lookup = look_up(choice);
    if (!lookup.summary) return lookup;
    const auto alias = format("{}+{}", job, part);
    if (lookup.summary->alias.empty() && find_in_slurm(alias)) lookup.summary->alias = alias;
    if (lookup.summary->alias == alias) return lookup;
    return {Error{format("no record of job {}", alias), ENOENT}};
  }

  // Slurm may have forgotten the job. Its components are then looked for until one has no record.
  Result<Summary> summarize_components(Lookup first) {
    const auto find_part = [&](std::uint32_t part) {
      return find_in_slurm(format("{}+{}", name_.id, part));
    };
    auto summary = complete(std::move(first), find_part(0));
    if (!summary) return summary;
    const auto output = output_of_script(*summary);
    std::vector<Summary> components;
    for (std::uint32_t part = 1; summary && part <= kMostComponents; ++part) {
      components.push_back(std::move(*summary));
      if (find_part(0) && !find_part(part)) break;
      summary = complete(look_up_component(name_.id, part, name_.step, output), find_part(part));
    }
    return join_components(std::move(components));
  }

  Summary with_particulars(Summary summary) const {
    const SlurmJob* job =
        find_in_slurm(summary.components.empty() ? std::to_string(summary.job) : summary.alias);
    if (job && (!summary.has_record || is_same_job(*job, summary))) {
      summary.particulars = find_particulars(config_, *job, slurm_.answered, choice_.owner);
      if (summary.slurm_state_name.empty() && name_.step.empty())
        summary.slurm_state_name = job->state_name;
    }
    if (slurm_.accounting_was_silent) summary.notes.emplace_back(kSacctWasSilent);
    return summary;
  }

  Error with_silence(Error error) const {
    if (slurm_.accounting_was_silent) error.message += format(" {}", kSacctWasSilent);
    return error;
  }

  const Config& config_;
  const JobChoice& choice_;
  const JobName name_;
  const std::optional<Error> no_record_;

  bool has_any_record_ = false;
  SlurmJobs slurm_;
  std::optional<UnrecordedJobs> unrecorded_;
};

}  // namespace

Result<ShownJob> find_job_to_show(const Config& config, const JobChoice& choice) {
  // Slurm knows nothing of a file's events, or of an earlier job with the same id.
  if (const auto name = parse_job_name(choice.job); name && choice.before.empty())
    return JobFinder(config, choice, *name, std::nullopt).find();
  auto summary = load_summary(config, choice);
  if (!summary) return summary.error();
  return ShownJob{std::move(*summary)};
}

Result<ShownJob> find_job_without_record(const Config& config, const JobChoice& choice,
                                         const Error& no_record) {
  const auto name = parse_job_name(choice.job);
  if (!name || !choice.before.empty()) return no_record;
  return JobFinder(config, choice, *name, no_record).find();
}

}  // namespace stepmortem
