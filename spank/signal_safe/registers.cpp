#include "spank/signal_safe/registers.h"

#include <charconv>
#include <csignal>
#include <cstring>
#include <iterator>
#include <utility>

#include "common/base/return_address.h"

namespace stepmortem {

#if defined(__x86_64__)

void describe_registers(const ucontext_t& context, JsonLine& line) {
  static constexpr std::pair<const char*, int> kRegisters[] = {
      {"rip", REG_RIP}, {"rsp", REG_RSP}, {"rbp", REG_RBP},   {"rax", REG_RAX}, {"rbx", REG_RBX},
      {"rcx", REG_RCX}, {"rdx", REG_RDX}, {"rsi", REG_RSI},   {"rdi", REG_RDI}, {"r8", REG_R8},
      {"r9", REG_R9},   {"r10", REG_R10}, {"r11", REG_R11},   {"r12", REG_R12}, {"r13", REG_R13},
      {"r14", REG_R14}, {"r15", REG_R15}, {"eflags", REG_EFL}};
  for (const auto& [name, index] : kRegisters) {
    line.address(name, static_cast<std::uint64_t>(context.uc_mcontext.gregs[index]));
  }
}

std::uintptr_t program_counter(const ucontext_t& context) {
  return static_cast<std::uintptr_t>(context.uc_mcontext.gregs[REG_RIP]);
}

std::string_view faulting_access(const ucontext_t& context) {
  constexpr greg_t kPageFault = 14;
  constexpr greg_t kWrite = 1 << 1;
  constexpr greg_t kInstructionFetch = 1 << 4;
  if (context.uc_mcontext.gregs[REG_TRAPNO] != kPageFault) return "";
  const greg_t code = context.uc_mcontext.gregs[REG_ERR];
  return (code & kInstructionFetch) != 0 ? "execute" : (code & kWrite) != 0 ? "write" : "read";
}

void undo_call(ucontext_t& context) {
  greg_t* registers = context.uc_mcontext.gregs;
  registers[REG_RIP] = *reinterpret_cast<const greg_t*>(registers[REG_RSP]) - 1;
  registers[REG_RSP] += sizeof(greg_t);
}

#elif defined(__aarch64__)

void describe_registers(const ucontext_t& context, JsonLine& line) {
  const mcontext_t& machine = context.uc_mcontext;
  line.address("pc", machine.pc).address("sp", machine.sp).address("pstate", machine.pstate);
  for (std::size_t index = 0; index < std::size(machine.regs); ++index) {
    char name[4] = "x";
    std::to_chars(name + 1, name + 3, index);
    line.address(name, machine.regs[index]);
  }
}

std::uintptr_t program_counter(const ucontext_t& context) {
  return context.uc_mcontext.pc;
}

// This reads the syndrome register, which is in one of the records after the general registers.
std::string_view faulting_access(const ucontext_t& context) {
  constexpr std::uint64_t kInstructionAbort = 0x20, kDataAbort = 0x24, kWrite = 1 << 6;
  const auto& records = context.uc_mcontext.__reserved;
  esr_context record{};
  for (std::size_t at = 0; at + sizeof record <= sizeof records; at += record.head.size) {
    std::memcpy(&record, records + at, sizeof record);
    if (record.head.size == 0) break;
    if (record.head.magic != ESR_MAGIC) continue;
    const std::uint64_t kind = record.esr >> 26 & 0x3f;
    if (kind == kInstructionAbort) return "execute";
    if (kind == kDataAbort) return (record.esr & kWrite) != 0 ? "write" : "read";
  }
  return "";
}

void undo_call(ucontext_t& context) {
  constexpr int kLinkRegister = 30;
  context.uc_mcontext.pc = without_signature(context.uc_mcontext.regs[kLinkRegister]) - 1;
}

#else
#error "The crash handler knows x86-64 and AArch64; add this architecture here."
#endif

}  // namespace stepmortem
