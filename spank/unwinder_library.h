// Loads libunwind for the crash handler. Linking it instead would load it into srun and sbatch
// too, and would put its _Unwind_* functions before libgcc's for plugins that throw or cancel.
// If it cannot be loaded, all members of the result are null.
#pragma once

#include "spank/signal_safe/unwind.h"

namespace stepmortem {

Unwinder load_unwinder() noexcept;

}  // namespace stepmortem
