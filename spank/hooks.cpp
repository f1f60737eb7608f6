// The SPANK entry points. Outside slurmstepd they only offer an option, and they always succeed.
#include <exception>

#include "spank/log.h"
#include "spank/signal_safe/crash_handler.h"
#include "spank/step_record.h"
#include "spank/user_option.h"

SPANK_PLUGIN(stepmortem, 1)

namespace stepmortem {
namespace {

// This is never freed, because a crash may come at any time until the process ends.
StepRecord* step_record = nullptr;

template <typename Work>
int log_and_continue(const Work& work) noexcept {
  try {
    work();
  } catch (const std::exception& error) {
    log_once(error.what());
  } catch (...) {
    log_once("unknown exception");
  }
  return ESPANK_SUCCESS;
}

template <typename Work>
int in_step(const char* hook, const Work& work) noexcept {
  if (!step_record) return ESPANK_SUCCESS;
  note_hook(hook);
  return log_and_continue([&] { work(*step_record); });
}

// On some error paths slurmstepd exits without calling the exit hook.
[[gnu::destructor]] void at_process_exit() {
  if (!step_record || !step_record->in_slurmstepd()) return;
  wait_for_crash_report();
  log_and_continue([] { step_record->record_end(false); });
}

}  // namespace
}  // namespace stepmortem

using stepmortem::in_step;
using stepmortem::StepRecord;

int slurm_spank_init(spank_t spank, int ac, char* argv[]) {
  stepmortem::register_user_option(spank);
  if (spank_context() != S_CTX_REMOTE) return ESPANK_SUCCESS;
  if (stepmortem::step_record) {
    stepmortem::log_once("listed twice in plugstack.conf");
    return ESPANK_SUCCESS;
  }
  return stepmortem::log_and_continue([&] {
    stepmortem::step_record = StepRecord::start(spank, {argv, argv + ac}).release();
  });
}

int slurm_spank_init_post_opt(spank_t spank, int /*ac*/, char* /*argv*/[]) {
  return in_step("init_post_opt", [&](StepRecord& record) {
    record.set_mode(stepmortem::resolve_user_option(spank));
  });
}

int slurm_spank_user_init(spank_t /*spank*/, int /*ac*/, char* /*argv*/[]) {
  return in_step("user_init", [](StepRecord& record) { record.note_user_init(); });
}

int slurm_spank_task_post_fork(spank_t spank, int /*ac*/, char* /*argv*/[]) {
  return in_step("task_post_fork", [&](StepRecord& record) { record.record_task_start(spank); });
}

int slurm_spank_task_init(spank_t spank, int /*ac*/, char* /*argv*/[]) {
  if (stepmortem::step_record) stepmortem::step_record->record_from_task(spank);
  return ESPANK_SUCCESS;
}

int slurm_spank_task_exit(spank_t spank, int /*ac*/, char* /*argv*/[]) {
  return in_step("task_exit", [&](StepRecord& record) { record.record_task_exit(spank); });
}

int slurm_spank_exit(spank_t /*spank*/, int /*ac*/, char* /*argv*/[]) {
  return in_step("exit", [](StepRecord& record) { record.record_end(true); });
}
