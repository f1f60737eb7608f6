// Walks slurmstepd's stack from inside the crash handler.
#pragma once

#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <ucontext.h>

#include <cstddef>
#include <cstdint>

#include "spank/signal_safe/modules.h"

namespace stepmortem {

// The functions of libunwind that the handler calls.
struct Unwinder {
  decltype(&unw_init_local2) start = nullptr;
  decltype(&unw_step) step = nullptr;
  decltype(&unw_get_reg) get_register = nullptr;
  decltype(&unw_get_proc_info) get_function = nullptr;
  decltype(&unw_is_signal_frame) is_signal_frame = nullptr;
  decltype(&_U_dyn_register) register_table = nullptr;
};

struct RawFrame {
  std::uintptr_t address;
  bool is_return_address;
};

struct RawStack {
  static constexpr std::size_t kCapacity = 128;
  ModuleMap map;
  std::size_t count;
  RawFrame frames[kCapacity];
  bool complete;  // The walk reached the outermost frame.
};

// Walks the crashed thread's stack in a copy of the process, so that a fault or a deadlock in the
// walk loses only the remaining frames. Returns null if there is no memory for the result.
const RawStack* capture_stack(const Unwinder& unwinder, const ucontext_t& context);

}  // namespace stepmortem
