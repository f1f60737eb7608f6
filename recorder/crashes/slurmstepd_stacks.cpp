#include "recorder/crashes/slurmstepd_stacks.h"

#include <poll.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <cstring>
#include <map>

#include "common/events/recorder_socket.h"
#include "common/symbols/module_symbols.h"
#include "recorder/crashes/traced_process.h"
#include "recorder/processes/namespaces.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMaxFrames = 128;
constexpr std::size_t kMaxThreads = 64;
constexpr std::size_t kMaxAbortMessage = 1024;
constexpr std::chrono::milliseconds kStopTimeout{500};

// Returns whether each thread has stopped. Seizing, unlike attaching, leaves no SIGSTOP behind if
// we die.
Result<std::map<pid_t, bool>> stop_threads(pid_t pid) {
  std::map<pid_t, bool> threads;
  Error refusal{"the process is gone"};
  for (const pid_t thread : list_threads(pid)) {
    if (ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) != 0) {
      refusal = errno_error("trace", "slurmstepd");
    } else if (ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr) == 0) {
      threads[thread] = false;
    }
  }
  if (threads.empty()) return refusal;

  // A thread in uninterruptible sleep does not stop, and must not cost us the others.
  const auto deadline = Deadline::after(kStopTimeout);
  for (std::size_t waiting = threads.size(); waiting > 0 && !deadline.passed();) {
    // Left unreaped, a signal that a thread was just taking is still delivered once we are gone.
    constexpr int kOptions = WSTOPPED | WNOHANG | WNOWAIT | __WALL;
    for (auto& [thread, stopped] : threads) {
      siginfo_t change{};
      if (stopped || waitid(P_PID, static_cast<id_t>(thread), &change, kOptions) != 0) continue;
      stopped = change.si_pid != 0;
      if (stopped) --waiting;
    }
    if (waiting > 0) sleep_for(std::chrono::milliseconds(1));
  }
  return threads;
}

Frame locate(Dwfl* session, Dwarf_Addr address, bool is_return_address) {
  Frame frame;
  frame.offset = address;
  frame.is_return_address = is_return_address;
  Dwfl_Module* module = dwfl_addrmodule(session, address - (is_return_address ? 1 : 0));
  Dwarf_Addr bias = 0;
  if (!module || !dwfl_module_getelf(module, &bias)) return frame;
  const std::string_view name =
      dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  frame.path = starts_with(name, "[vdso") ? "[vdso]" : without_deleted_mark(name);
  frame.build_id = build_id_of(module);
  frame.offset = address - bias;
  return frame;
}

ThreadStack unwind_thread(Dwfl* session, pid_t thread) {
  struct Walk {
    Dwfl* session;
    Stack stack;
  } walk{session, {}};
  const auto take_frame = [](Dwfl_Frame* state, void* argument) -> int {
    auto& so_far = *static_cast<Walk*>(argument);
    Dwarf_Addr address = 0;
    bool exact = false;
    if (!dwfl_frame_pc(state, &address, &exact)) return DWARF_CB_ABORT;
    so_far.stack.push_back(locate(so_far.session, address, !exact));
    // Beyond an address in no module, libdw would be guessing.
    const bool go_on = so_far.stack.size() < kMaxFrames && !so_far.stack.back().path.empty();
    return go_on ? DWARF_CB_OK : DWARF_CB_ABORT;
  };
  const bool complete = dwfl_getthread_frames(session, thread, take_frame, &walk) == 0;
  return {0, "", std::move(walk.stack), complete};
}

std::uintptr_t find_libc_symbol(Dwfl* session, std::string_view wanted) {
  struct Search {
    std::string_view name;
    GElf_Addr address;
  } search{wanted, 0};
  const auto search_module = [](Dwfl_Module* module, void**, const char* path, Dwarf_Addr,
                                void* argument) -> int {
    auto& sought = *static_cast<Search*>(argument);
    const auto file = base_name(path);
    if (!starts_with(file, "libc.so") && !starts_with(file, "libc-")) return DWARF_CB_OK;
    for (int index = dwfl_module_getsymtab(module) - 1; index > 0; --index) {
      GElf_Sym symbol;
      GElf_Addr address = 0;
      const char* name =
          dwfl_module_getsym_info(module, index, &symbol, &address, nullptr, nullptr, nullptr);
      if (name && sought.name == name) sought.address = address;
    }
    return DWARF_CB_OK;
  };
  dwfl_getmodules(session, search_module, &search, 0);
  return search.address;
}

// glibc keeps what it printed before aborting behind __abort_msg: a size, then the text.
std::string read_abort_message(Dwfl* session, pid_t pid) {
  std::uintptr_t message = 0;
  read_memory(pid, find_libc_symbol(session, "__abort_msg"), &message, sizeof message);
  if (message == 0) return "";
  char text[kMaxAbortMessage];
  const auto size = read_memory(pid, message + sizeof(unsigned), text, sizeof text);
  return std::string(trim({text, strnlen(text, size)}));
}

bool has_hung_up(int peer) {
  pollfd connection{peer, POLLRDHUP, 0};
  return poll(&connection, 1, 0) != 0;
}

// The threads stay stopped until the caller exits. `peer` is the process's connection: while that
// is open, the pid cannot be another's.
event::CrashThreads trace_threads(pid_t pid, int peer) {
  if (has_hung_up(peer)) return {"slurmstepd was gone before the recorder came to it"};
  const auto threads = stop_threads(pid);
  if (!threads) return {threads.error().message};
  const DwflSession session = open_traced_process(pid);
  if (!session) return {format("cannot read slurmstepd: {}", dwfl_errmsg(-1))};

  event::CrashThreads traced;
  for (const auto& [thread, stopped] : *threads) {
    if (traced.threads.size() == kMaxThreads) {
      traced.problem = format("only {} of {} threads were traced", kMaxThreads, threads->size());
      break;
    }
    ThreadStack& stack =
        traced.threads.emplace_back(stopped ? unwind_thread(session.get(), thread) : ThreadStack());
    stack.tid = read_own_pid(thread).value_or(thread);  // The crash handler knows it by this id.
    stack.name = read_attribute(format("/proc/{}/task/{}/comm", pid, thread)).value_or("");
  }
  traced.abort_message = read_abort_message(session.get(), pid);
  return traced;
}

}  // namespace

void trace_slurmstepd(const StepPointer& step, pid_t crashed_thread) {
  const auto trace = [step]() -> event::CrashThreads {
    // The kernel lets slurmstepd go when its tracer dies, whatever state the recorder is in.
    if (arm_kill_timer(kTraceTimeout) < 0) return {"the tracer gave no answer"};
    return trace_threads(step->connection.pid, step->connection.socket.get());
  };
  const auto record = [step, crashed_thread](const Result<event::CrashThreads>& answer) {
    event::CrashThreads traced = answer.value_or({answer.error().message});
    traced.pid = step->connection.pid;
    traced.tid = crashed_thread;
    step->write(traced);
    step->send({&kTracedPacket, 1});
  };
  HelperTask task =
      question("traces", kCrashAnswerTimeout, as_root<event::CrashThreads>(trace), record);
  task.descriptors = [step] { return std::vector{step->connection.socket.get()}; };
  step->submit(std::move(task), 64);
}

}  // namespace stepmortem
