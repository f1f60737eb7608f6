#include "spank/signal_safe/unwind.h"

#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "common/base/clock.h"
#include "common/base/process.h"
#include "common/base/return_address.h"
#include "spank/signal_safe/registers.h"
#include "spank/unwinder_library.h"

namespace stepmortem {
namespace {

constexpr std::chrono::seconds kUnwindTimeout{1};

// The start of .eh_frame_hdr as every linker writes it. The sorted table follows.
struct UnwindIndex {
  unsigned char version_and_encodings[4];
  std::int32_t eh_frame;
  std::uint32_t entries;
};
constexpr unsigned char kUsualIndexEncodings[] = {1, 0x1b, 0x03, 0x3b};

// libunwind looks at registered tables before it asks dl_iterate_phdr, which takes the loader's
// lock. So it can walk even when another thread held that lock at the crash.
void register_tables(const Unwinder& unwinder, const ModuleMap& map) {
  static unw_dyn_info_t tables[ModuleMap::kCapacity];
  for (std::size_t number = 0; number < map.count; ++number) {
    const Module& module = map.modules[number];
    const auto* index = reinterpret_cast<const UnwindIndex*>(module.unwind_index);
    if (!index || std::memcmp(index, kUsualIndexEncodings, sizeof kUsualIndexEncodings) != 0)
      continue;
    unw_dyn_info_t& table = tables[number];
    table.start_ip = module.start;
    table.end_ip = module.end;
    table.format = UNW_INFO_FORMAT_REMOTE_TABLE;
    table.u.rti.segbase = module.unwind_index;
    table.u.rti.table_data = module.unwind_index + sizeof *index;
    table.u.rti.table_len =
        std::size_t{index->entries} * 2 * sizeof(std::int32_t) / sizeof(unw_word_t);
    unwinder.register_table(&table);
  }
}

#ifdef __aarch64__

// Every function that calls another saves a frame record: its caller's frame pointer, and then its
// return address.
void follow_frame_records(unw_word_t frame_pointer, RawStack& stack) {
  while (frame_pointer != 0 && stack.count < RawStack::kCapacity) {
    const auto* record = reinterpret_cast<const unw_word_t*>(frame_pointer);
    const std::uintptr_t caller = without_signature(record[1]);
    if (!module_at(stack.map, caller)) return;
    stack.frames[stack.count++] = {caller, true};
    stack.complete = record[0] == 0;
    if (record[0] <= frame_pointer) return;
    frame_pointer = record[0];
  }
}

// Before 1.7, libunwind cannot read the unwind rules of a function that signs its return address.
// It then takes the link register for the caller, and leaves the stack pointer as it was. That is
// right only for a crashed function that has called no other, whose link register points elsewhere.
bool was_guessed(const Unwinder& unwinder, unw_cursor_t before, unw_cursor_t after, bool is_first) {
  unw_word_t stack_before = 0, stack_after = 0;
  unwinder.get_register(&before, UNW_REG_SP, &stack_before);
  unwinder.get_register(&after, UNW_REG_SP, &stack_after);
  if (stack_after != stack_before) return false;
  unw_proc_info_t callee{}, caller{};
  return !is_first || unwinder.get_function(&before, &callee) != 0 ||
         unwinder.get_function(&after, &caller) != 0 || callee.start_ip == caller.start_ip;
}

// This works like unw_step(), but may also finish the walk by itself, and then returns -1.
int step_out(const Unwinder& unwinder, unw_cursor_t& cursor, RawStack& stack, bool is_first) {
  unw_cursor_t before = cursor;
  unw_word_t frame_pointer = 0;
  unwinder.get_register(&before, UNW_AARCH64_X29, &frame_pointer);
  const int more = unwinder.step(&cursor);
  if (more > 0 && !was_guessed(unwinder, before, cursor, is_first)) return more;
  stack.complete = more == 0 && frame_pointer == 0;
  follow_frame_records(frame_pointer, stack);
  return -1;
}

#else

int step_out(const Unwinder& unwinder, unw_cursor_t& cursor, RawStack& stack, bool /*is_first*/) {
  const int more = unwinder.step(&cursor);
  stack.complete = more == 0;
  return more;
}

#endif

void walk(Unwinder unwinder, const ucontext_t& crash_context, RawStack& stack) {
  find_modules(stack.map);
  // dlopen is not signal-safe, but this copy of the process is free to hang or crash.
  if (!unwinder.start) unwinder = load_unwinder();
  if (!unwinder.start) return;
  register_tables(unwinder, stack.map);

  ucontext_t context = crash_context;
  if (!module_at(stack.map, program_counter(context))) {
    undo_call(context);
    if (!module_at(stack.map, program_counter(context))) return;
    stack.frames[stack.count++] = {program_counter(context) + 1, true};
  }
  unw_cursor_t cursor;
  auto* registers = reinterpret_cast<unw_context_t*>(&context);
  if (unwinder.start(&cursor, registers, UNW_INIT_SIGNAL_FRAME) != 0) return;
  while (stack.count < RawStack::kCapacity) {
    const int more = step_out(unwinder, cursor, stack, stack.count == 1);
    unw_word_t address = 0;
    if (more <= 0 || unwinder.get_register(&cursor, UNW_REG_IP, &address) != 0) return;
    address = without_signature(address);
    // Beyond an address in no module, libunwind would be guessing.
    if (!module_at(stack.map, address)) return;
    stack.frames[stack.count++] = {address, unwinder.is_signal_frame(&cursor) <= 0};
  }
}

// A fault in the copy must leave no core file and no line in the kernel's log.
void exit_quietly_on_faults() {
  struct sigaction action {};
  action.sa_handler = _exit;
  sigset_t faults;
  sigemptyset(&faults);
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}) {
    sigaction(signal, &action, nullptr);
    sigaddset(&faults, signal);
  }
  sigprocmask(SIG_UNBLOCK, &faults, nullptr);
}

}  // namespace

const RawStack* capture_stack(const Unwinder& unwinder, const ucontext_t& context) {
  auto* stack = make_shared_with_children<RawStack>();
  if (!stack) return nullptr;
  stack->frames[stack->count++] = {program_counter(context), false};

  // fork() would run handlers that take the heap's locks and Slurm's. A clone with no exit signal
  // is also invisible to slurmstepd's own wait().
  const auto copy = static_cast<pid_t>(syscall(SYS_clone, 0, nullptr, nullptr, nullptr, nullptr));
  if (copy == 0) {
    exit_quietly_on_faults();
    arm_kill_timer(kUnwindTimeout);
    walk(unwinder, context, *stack);
    _exit(0);
  }
  if (copy < 0) return stack;
  const auto deadline = Deadline::after(kUnwindTimeout + std::chrono::milliseconds(100));
  while (waitpid(copy, nullptr, WNOHANG | __WALL) == 0) {
    if (deadline.passed()) {
      kill(copy, SIGKILL);
      break;
    }
    sleep_for(std::chrono::milliseconds(1));
  }
  return stack;
}

}  // namespace stepmortem
