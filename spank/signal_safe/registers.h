// All that the crash handler knows about processor architectures.
#pragma once

#include <ucontext.h>

#include <cstdint>
#include <string_view>

#include "common/events/json_line.h"

namespace stepmortem {

void describe_registers(const ucontext_t& context, JsonLine& line);
std::uintptr_t program_counter(const ucontext_t& context);

// Returns "read", "write" or "execute" for a page fault, and "" if the context does not say.
std::string_view faulting_access(const ucontext_t& context);

// After a call through a bad pointer, puts the context back inside the call instruction.
// It reads the stack, so it may fault.
void undo_call(ucontext_t& context);

}  // namespace stepmortem
