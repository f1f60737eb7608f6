#include "spank/signal_safe/crash_handler.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>

#include "common/base/process.h"
#include "spank/signal_safe/crash_report.h"

namespace stepmortem {
namespace {

constexpr int kCrashSignals[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGTRAP};
constexpr std::size_t kAlternateStackSize = std::size_t{256} << 10;
// This is longer than all the handler's own waits together, so only a write that is stuck in the
// kernel can reach it.
constexpr std::chrono::seconds kBackstop{10};

struct Handler {
  pid_t slurmstepd = 0;
  EventWriter* writer = nullptr;
  RecorderLink* recorder = nullptr;
  Unwinder unwinder;
  std::atomic<const char*> last_hook{"init"};
  std::atomic<bool> crashed{false};
};
Handler handler;
struct sigaction earlier_actions[NSIG];

pid_t thread_id() {
  return static_cast<pid_t>(syscall(SYS_gettid));
}

// Without a stack of its own the handler cannot run when the thread's has overflowed.
void give_thread_an_alternate_stack() {
  stack_t stack{};
  if (sigaltstack(nullptr, &stack) != 0 || (stack.ss_flags & SS_DISABLE) == 0) return;
  stack = {};
  stack.ss_size = kAlternateStackSize;
  stack.ss_sp = mmap(nullptr, stack.ss_size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (stack.ss_sp != MAP_FAILED) sigaltstack(&stack, nullptr);
}

void report_crash(const siginfo_t& signal, const ucontext_t& context) {
  const int backstop = arm_kill_timer(kBackstop);
  const pid_t thread = thread_id();
  write_crash_event(*handler.writer, {signal, context, thread, handler.last_hook});
  if (const RawStack* stack = capture_stack(handler.unwinder, context)) {
    write_stack_event(*handler.writer, *stack);
  }
  handler.recorder->request_trace(*handler.writer, thread);
  cancel_kill_timer(backstop);  // Otherwise it could cut the core dump short.
}

// A fault comes again when the handler returns, and only then does the kernel log it. Any other
// signal has to be sent again, which this does with its original details.
void pass_on(siginfo_t& signal) {
  sigaction(signal.si_signo, &earlier_actions[signal.si_signo], nullptr);
  const bool comes_again = signal.si_code > 0 && signal.si_signo != SIGTRAP &&
                           !(signal.si_signo == SIGBUS && signal.si_code == BUS_MCEERR_AO);
  if (comes_again) return;
  if (syscall(SYS_rt_tgsigqueueinfo, getpid(), thread_id(), signal.si_signo, &signal) != 0) {
    raise(signal.si_signo);
  }
}

void handle_crash(int number, siginfo_t* signal, void* context) {
  const int saved_errno = errno;
  // Forked tasks have the handler until they exec, and their crashes are not slurmstepd's.
  if (getpid() == handler.slurmstepd) {
    if (handler.crashed.exchange(true)) {
      wait_for_crash_report();
    } else {
      report_crash(*signal, *static_cast<const ucontext_t*>(context));
      // Another plugin's handler may recover, and then the step must be free to go on.
      if (earlier_actions[number].sa_handler != SIG_DFL) handler.crashed = false;
    }
  }
  pass_on(*signal);
  errno = saved_errno;
}

}  // namespace

void install_crash_handler(EventWriter& writer, RecorderLink& recorder,
                           const Unwinder& unwinder) noexcept {
  handler.slurmstepd = getpid();
  handler.writer = &writer;
  handler.recorder = &recorder;
  handler.unwinder = unwinder;
  give_thread_an_alternate_stack();

  struct sigaction action {};
  action.sa_sigaction = handle_crash;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  // With all signals blocked, a fault inside the handler ends the process at once.
  sigfillset(&action.sa_mask);
  for (const int signal : kCrashSignals) {
    struct sigaction& earlier = earlier_actions[signal];
    // Tasks inherit an ignored signal over exec, but not a caught one.
    if (sigaction(signal, nullptr, &earlier) != 0 || earlier.sa_handler == SIG_IGN) continue;
    sigaction(signal, &action, nullptr);
  }
}

void note_hook(const char* hook) noexcept {
  wait_for_crash_report();
  handler.last_hook = hook;
}

void wait_for_crash_report() noexcept {
  if (!handler.crashed || getpid() != handler.slurmstepd) return;
  const auto deadline = Deadline::after(kBackstop);
  while (handler.crashed && !deadline.passed()) sleep_for(std::chrono::milliseconds(5));
  handler.crashed = false;  // The process has outlived its crash, so no other thread need wait.
}

}  // namespace stepmortem
