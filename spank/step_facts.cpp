#include "spank/step_facts.h"

#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "common/base/files.h"
#include "common/base/secrets.h"
#include "common/base/text.h"
#include "common/events/event_writer.h"
#include "spank/environment.h"

namespace stepmortem {
namespace {

// These are copied from slurm.h, which the plugin does not otherwise need.
constexpr std::uint32_t kInteractiveStepId = 0xfffffffa;
constexpr std::uint32_t kBatchStepId = 0xfffffffb;
constexpr std::uint32_t kExternStepId = 0xfffffffc;
constexpr std::uint32_t kNoValue = 0xfffffffe;

constexpr std::size_t kMaxNameLength = 255;
constexpr std::size_t kMaxNodeListLength = 16384;
constexpr std::uint64_t kMaxHetComponents = 128;
constexpr const char* kRestartCount = "SLURM_RESTART_COUNT";
constexpr const char* kInheritedRestartCount = "SLURM_STEPMORTEM_INHERITED_RESTART_COUNT";

template <typename T>
std::optional<T> item(spank_t spank, spank_item_t which) {
  T value{};
  if (spank_get_item(spank, which, &value) != ESPANK_SUCCESS) return std::nullopt;
  return value;
}

JobEnvironment environment_of(spank_t spank) {
  return JobEnvironment(item<char**>(spank, S_JOB_ENV).value_or(nullptr));
}

std::uint32_t step_number(spank_t spank) {
  return item<std::uint32_t>(spank, S_JOB_STEPID).value_or(kNoValue);
}

// Returns "" if the text is missing or longer than `limit`.
std::string text_within(std::optional<std::string_view> text, std::size_t limit) {
  return text && text->size() <= limit ? std::string(*text) : "";
}

std::optional<int> count_item(spank_t spank, spank_item_t which) {
  const auto count = item<std::uint32_t>(spank, which);
  return count > 0U ? std::optional(static_cast<int>(*count)) : std::nullopt;
}

// Only the program's name is recorded, since its arguments and directory are private.
std::string_view program_of(spank_t spank) {
  int argc = 0;
  char** argv = nullptr;
  if (spank_get_item(spank, S_JOB_ARGV, &argc, &argv) != ESPANK_SUCCESS) return "";
  return argc > 0 && argv && argv[0] ? base_name(argv[0]).substr(0, kMaxNameLength) : "";
}

void describe_array(spank_t spank, event::StepStart& start) {
  // S_JOB_ARRAY_ID alone cannot tell: in srun steps it is set for every job.
  const auto job = item<std::uint32_t>(spank, S_JOB_ARRAY_ID);
  const auto task = item<std::uint32_t>(spank, S_JOB_ARRAY_TASK_ID);
  if (job.value_or(0) == 0 || task.value_or(kNoValue) >= kNoValue) return;
  start.array_job = job;
  start.array_task = task;
}

// SPANK has no item for heterogeneous jobs, and the environment may be inherited or made up. But
// Slurm numbers the components in a row, so a list that agrees with the job's own id cannot give it
// the alias of another job.
void describe_het_job(std::uint32_t job, const JobEnvironment& environment,
                      event::StepStart& start) {
  const auto size = environment.number("SLURM_HET_SIZE").value_or(0);
  if (size < 2 || size > kMaxHetComponents) return;
  // Where srun made the allocation itself, it sets only the older name.
  for (const char* name : {"HET", "PACK"}) {
    const auto id_of = [&](std::uint64_t offset) {
      return environment.number(format("SLURM_JOB_ID_{}_GROUP_{}", name, offset));
    };
    const auto leader = id_of(0).value_or(0);
    bool agrees = leader > 0 && leader <= job && job - leader < size;
    for (std::uint64_t offset = 1; agrees && offset < size; ++offset)
      agrees = id_of(offset) == leader + offset;
    if (!agrees) continue;
    start.het_job = leader;
    start.het_offset = job - leader;
    return;
  }
}

// Slurm sets a task's limits after the last hook, so they are worked out by its rule: the soft
// limit is the one that the submitter propagated, if any, up to this process's hard limit.
event::StepLaunch::Limit limit_of_tasks(__rlimit_resource resource,
                                        std::optional<std::string_view> propagated) {
  rlimit limit{};
  getrlimit(resource, &limit);
  const bool demanded = propagated && starts_with(*propagated, "U");  // --propagate adds the U.
  const auto wanted = parse_integer<rlim_t>(propagated.value_or("").substr(demanded ? 1 : 0));
  if (wanted && (!demanded || *wanted <= limit.rlim_max)) {
    limit.rlim_cur = std::min(*wanted, limit.rlim_max);
  }
  if (limit.rlim_cur > static_cast<rlim_t>(INT64_MAX)) return std::string("unlimited");
  return static_cast<std::int64_t>(limit.rlim_cur);
}

// Returns the step's own cgroups as "NUMBER:CONTROLLERS:PATH", under v1 or v2, if Slurm made any.
std::vector<std::string> find_step_cgroups(pid_t process) {
  std::vector<std::string> cgroups;
  const auto text = read_attribute(format("/proc/{}/cgroup", process)).value_or("");
  for (const auto entry : split(text, '\n')) {
    const auto step = entry.rfind("/step_");
    if (step != std::string_view::npos)
      cgroups.emplace_back(entry.substr(0, entry.find('/', step + 1)));
  }
  return cgroups;
}

int read_oom_kills(const std::string& path) {
  return parse_integer<int>(value_after(read_attribute(path).value_or(""), "oom_kill "))
      .value_or(0);
}

}  // namespace

StepId identify_step(spank_t spank) {
  const auto step = step_number(spank);
  return {item<std::uint32_t>(spank, S_JOB_ID).value_or(0),
          step == kBatchStepId         ? kBatchStep
          : step == kExternStepId      ? kExternStep
          : step == kInteractiveStepId ? "interactive"
                                       : format("{}", step),
          unique_suffix()};
}

void mark_inherited_restart_count(spank_t spank) {
  if (step_number(spank) != kBatchStepId) return;
  const auto count = environment_of(spank).number(kRestartCount);
  if (count > 0U) spank_setenv(spank, kInheritedRestartCount, format("{}", *count).c_str(), 1);
}

std::optional<int> find_restart_count(spank_t spank) {
  // S_SLURM_RESTART_COUNT is always 0: slurmstepd never fills the field behind it.
  const auto environment = environment_of(spank);
  const auto step = step_number(spank);
  if (step == kExternStepId || (step == kBatchStepId && !identify_task(spank))) return std::nullopt;
  const auto count = environment.number(kRestartCount).value_or(0);
  if (count == environment.number(kInheritedRestartCount)) return std::nullopt;
  return static_cast<int>(std::min<std::uint64_t>(count, USHRT_MAX));
}

event::StepStart describe_step(spank_t spank) {
  const auto environment = environment_of(spank);
  event::StepStart start;
  start.slurmstepd = {getpid(), getsid(0), count_item(spank, S_JOB_NODEID).value_or(0)};
  start.uid = item<uid_t>(spank, S_JOB_UID);
  start.gid = item<gid_t>(spank, S_JOB_GID);
  // The name comes from the environment, because looking up the uid could wait on a directory
  // service. srun sets the variable, but a batch step has whatever its submitter had.
  if (step_number(spank) != kBatchStepId)
    start.user = text_within(environment.text("SLURM_JOB_USER"), kMaxNameLength);
  start.program = program_of(spank);
  start.job_name = mask_secrets(text_within(environment.text("SLURM_JOB_NAME"), kMaxNameLength));
  start.in_batch_job = environment.text("ENVIRONMENT") == "BATCH";
  const char* gpus = step_number(spank) < kInteractiveStepId ? "SLURM_STEP_GPUS" : "SLURM_JOB_GPUS";
  start.gpus = text_within(environment.text(gpus), kMaxNameLength);
  describe_array(spank, start);
  describe_het_job(item<std::uint32_t>(spank, S_JOB_ID).value_or(0), environment, start);
  start.node_count = count_item(spank, S_JOB_NNODES);
  start.task_count = count_item(spank, S_JOB_TOTAL_TASK_COUNT);
  start.job_nodes = text_within(environment.text("SLURM_JOB_NODELIST"), kMaxNodeListLength);
  if (step_number(spank) < kInteractiveStepId)
    start.node_list = text_within(environment.text("SLURM_STEP_NODELIST"), kMaxNodeListLength);
  if (const char* version = item<char*>(spank, S_SLURM_VERSION).value_or(nullptr))
    start.slurm = version;
  if (utsname system{}; uname(&system) == 0) {
    start.kernel = system.release;
    start.machine = system.machine;
  }
  start.stepmortem = STEPMORTEM_VERSION;
  environment.add_fabric_variables(start);
  return start;
}

event::StepLaunch describe_launch(spank_t spank, pid_t first_task) {
  const auto environment = environment_of(spank);
  event::StepLaunch launch;
  launch.limits = {
      {"memlock", limit_of_tasks(RLIMIT_MEMLOCK, environment.text("SLURM_RLIMIT_MEMLOCK"))},
      {"core", limit_of_tasks(RLIMIT_CORE, environment.text("SLURM_RLIMIT_CORE"))},
      {"stack", limit_of_tasks(RLIMIT_STACK, environment.text("SLURM_RLIMIT_STACK"))}};
  if (const auto cgroups = find_step_cgroups(first_task); !cgroups.empty())
    launch.cgroup = cgroups.front();
  return launch;
}

int count_oom_kills(spank_t spank) {
  int kills = 0;
  for (const auto& cgroup : find_step_cgroups(getpid())) {
    const auto path = cgroup.substr(cgroup.find('/'));
    if (starts_with(cgroup, "0::"))
      kills += read_oom_kills(format("/sys/fs/cgroup{}/memory.events", path));
    if (!contains(cgroup, ":memory:")) continue;
    // Under v1, a cgroup's count does not include the cgroups below it.
    for (const auto& below :
         {std::string(), format("/task_{}", item<int>(spank, S_TASK_ID).value_or(0))}) {
      kills += read_oom_kills(format("/sys/fs/cgroup/memory{}{}/memory.oom_control", path, below));
    }
  }
  return kills;
}

std::optional<TaskId> identify_task(spank_t spank) {
  const auto rank = item<std::uint32_t>(spank, S_TASK_GLOBAL_ID);
  if (!rank) return std::nullopt;
  return TaskId{*rank, item<pid_t>(spank, S_TASK_PID).value_or(0)};
}

}  // namespace stepmortem
