// Adds up the clock's readings at its loading and at each hook, and appends the sum to the file
// that its argument names. Slurm takes plugins in order, so the sums of two stopwatches differ by
// the time spent in the plugins between them.
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <ctime>

#include "spank/spank.h"

#define QUOTED(word) #word
#define NAMED_PLUGIN(name) SPANK_PLUGIN(name, 1)
#define TEXT_OF(name) QUOTED(name)

NAMED_PLUGIN(SIDE)

namespace {

long long sum_of_readings = 0;
char result_path[256];
pid_t timed_process = 0;
const char* program = "";

[[gnu::constructor]] void take_reading() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  sum_of_readings += now.tv_sec * 1000000000LL + now.tv_nsec;
}

[[gnu::destructor]] void write_result() {
  FILE* file = getpid() == timed_process ? std::fopen(result_path, "a") : nullptr;
  if (!file) return;
  std::fprintf(file, "%s %s %lld\n", program, TEXT_OF(SIDE), sum_of_readings);
  std::fclose(file);
}

}  // namespace

int slurm_spank_init(spank_t spank, int /*ac*/, char* argv[]) {
  take_reading();
  timed_process = getpid();
  program = spank_remote(spank) ? "slurmstepd" : "srun";
  std::snprintf(result_path, sizeof result_path, "%s", argv[0]);
  return ESPANK_SUCCESS;
}

#define TIME_HOOK(hook)                                                     \
  int slurm_spank_##hook(spank_t /*spank*/, int /*ac*/, char* /*argv*/[]) { \
    take_reading();                                                         \
    return ESPANK_SUCCESS;                                                  \
  }
TIME_HOOK(init_post_opt)
TIME_HOOK(user_init)
TIME_HOOK(task_post_fork)
TIME_HOOK(task_exit)
TIME_HOOK(exit)
