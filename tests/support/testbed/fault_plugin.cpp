// This SPANK plugin misbehaves inside slurmstepd when the job's environment has FAULT=WHAT@HOOK.
#include <link.h>
#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <future>
#include <stdexcept>
#include <string>
#include <thread>

#include "spank/spank.h"

SPANK_PLUGIN(fault, 1)

extern "C" void slurm_xfree(void** item);

namespace {

char wanted[64];
int* volatile nowhere = nullptr;
void (*volatile no_function)() = nullptr;

void write_to_null() {
  *nowhere = 1;
}

// Slurm clears a header just before the block, so this faults inside libslurmfull, at 0x60.
void free_a_bad_pointer() {
  void* item = reinterpret_cast<void*>(0x70);
  slurm_xfree(&item);
}

// The block is too large for the thread's cache, so glibc aborts with the arena locked.
void free_twice() {
  void* volatile block = std::malloc(4096);
  void* volatile neighbour = std::malloc(4096);
  std::free(block);
  std::free(block);
  std::free(neighbour);
}

int recurse(int depth) {
  volatile char frame[1024] = {};
  return nowhere ? 0 : recurse(depth + 1) + frame[depth % 1024];
}

void fault_while_another_thread_holds_the_loader_lock() {
  static std::promise<void> held;
  const auto hold = [](dl_phdr_info*, std::size_t, void*) -> int {
    held.set_value();
    for (;;) pause();
  };
  std::thread([&] { dl_iterate_phdr(hold, nullptr); }).detach();
  held.get_future().wait();
  write_to_null();
}

// Cancelling a thread unwinds its stack, which goes wrong if libunwind stands in for libgcc.
void unwind_as_a_clean_plugin_would() {
  static int destroyed = 0;
  struct Counted {
    ~Counted() { ++destroyed; }
  };
  try {
    const Counted counted;
    throw std::runtime_error("expected");
  } catch (const std::runtime_error&) {
    std::thread([] {
      const Counted counted;
      pthread_cancel(pthread_self());
      pthread_testcancel();
    }).join();
  }
  slurm_spank_log("destructors run: %d", destroyed);
}

// This fault happens only on the step's second node.
bool refuses(spank_t spank, const std::string& hook) {
  std::uint32_t node = 0;
  return "refuse@" + hook == wanted &&
         spank_get_item(spank, S_JOB_NODEID, &node) == ESPANK_SUCCESS && node == 1;
}

void misbehave(const std::string& hook) {
  const auto is = [&](const std::string& what) { return what + "@" + hook == wanted; };
  if (is("null")) write_to_null();
  if (is("xfree")) free_a_bad_pointer();
  if (is("thread")) std::thread(write_to_null).join();
  if (is("call")) no_function();
  if (is("abort")) std::abort();
  if (is("double_free")) free_twice();
  if (is("overflow")) recurse(0);
  if (is("loader_lock")) fault_while_another_thread_holds_the_loader_lock();
  if (is("kill")) raise(SIGKILL);
  if (is("exceptions")) unwind_as_a_clean_plugin_would();
}

// Slurm unloads plugins in the order of plugstack.conf.
[[gnu::destructor]] void at_unload() {
  misbehave("unload");
}

}  // namespace

int slurm_spank_init(spank_t spank, int /*ac*/, char* /*argv*/[]) {
  if (spank_remote(spank)) spank_getenv(spank, "FAULT", wanted, sizeof wanted);
  return ESPANK_SUCCESS;
}

int slurm_spank_user_init(spank_t spank, int /*ac*/, char* /*argv*/[]) {
  misbehave("user_init");
  return refuses(spank, "user_init") ? -1 : ESPANK_SUCCESS;
}

int slurm_spank_task_init(spank_t spank, int /*ac*/, char* /*argv*/[]) {
  misbehave("task_init");
  return refuses(spank, "task_init") ? -1 : ESPANK_SUCCESS;
}

int slurm_spank_task_exit(spank_t /*spank*/, int /*ac*/, char* /*argv*/[]) {
  misbehave("task_exit");
  return ESPANK_SUCCESS;
}
