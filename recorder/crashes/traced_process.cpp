#include "recorder/crashes/traced_process.h"

#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "common/base/return_address.h"

namespace stepmortem {
namespace {

#ifdef __aarch64__

// libdw's own way to read a process leaves return addresses signed, and then finds no caller.

bool read_unsigned_word(Dwfl* session, Dwarf_Addr address, Dwarf_Word* word, void* /*unused*/) {
  if (read_memory(dwfl_pid(session), address, word, sizeof *word) != sizeof *word) return false;
  *word = without_signature(*word);
  return true;
}

bool set_unsigned_registers(Dwfl_Thread* thread, void* /*unused*/) {
  user_regs_struct registers{};
  iovec into{&registers, sizeof registers};
  if (ptrace(PTRACE_GETREGSET, dwfl_thread_tid(thread), NT_PRSTATUS, &into) != 0) return false;
  std::vector<Dwarf_Word> words(std::begin(registers.regs), std::end(registers.regs));
  words.back() = without_signature(words.back());
  words.push_back(registers.sp);
  dwfl_thread_state_register_pc(thread, registers.pc);
  return dwfl_thread_state_registers(thread, 0, static_cast<unsigned>(words.size()), words.data());
}

bool attach(Dwfl* session, pid_t pid) {
  static const Dwfl_Thread_Callbacks callbacks = {[](Dwfl*, void*, void**) -> pid_t { return 0; },
                                                  [](Dwfl*, pid_t, void*, void**) { return true; },
                                                  read_unsigned_word, set_unsigned_registers};
  return dwfl_attach_state(session, nullptr, pid, &callbacks, nullptr);
}

#else

bool attach(Dwfl* session, pid_t pid) {
  return dwfl_linux_proc_attach(session, pid, true) == 0;
}

#endif

}  // namespace

DwflSession open_traced_process(pid_t pid) {
  // No debug files are sought: unwinding needs none, and slurmstepd is waiting.
  static const Dwfl_Callbacks callbacks = {
      dwfl_linux_proc_find_elf,
      [](Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*, GElf_Word,
         char**) { return -1; },
      nullptr, nullptr};
  DwflSession session = begin_dwfl_session(callbacks);
  if (!session || dwfl_linux_proc_report(session.get(), pid) != 0 ||
      dwfl_report_end(session.get(), nullptr, nullptr) != 0 || !attach(session.get(), pid)) {
    return nullptr;
  }
  return session;
}

std::size_t read_memory(pid_t pid, std::uintptr_t address, void* into, std::size_t size) {
  const iovec local{into, size};
  const iovec remote{reinterpret_cast<void*>(address), size};
  return static_cast<std::size_t>(
      std::max<ssize_t>(process_vm_readv(pid, &local, 1, &remote, 1, 0), 0));
}

}  // namespace stepmortem
