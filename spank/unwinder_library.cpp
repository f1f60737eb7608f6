#include "spank/unwinder_library.h"

#include <dlfcn.h>

// libunwind's names are macros that add the architecture.
#define SYMBOL_NAME(name) QUOTED(name)
#define QUOTED(name) #name

namespace stepmortem {
namespace {

template <typename Function>
bool find_function(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  return function != nullptr;
}

}  // namespace

Unwinder load_unwinder() noexcept {
  // Symbols are bound now, because a lazy first call could wait for the loader's lock.
  void* library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
  Unwinder unwinder;
  if (library && find_function(library, SYMBOL_NAME(unw_init_local2), unwinder.start) &&
      find_function(library, SYMBOL_NAME(unw_step), unwinder.step) &&
      find_function(library, SYMBOL_NAME(unw_get_reg), unwinder.get_register) &&
      find_function(library, SYMBOL_NAME(unw_get_proc_info), unwinder.get_function) &&
      find_function(library, SYMBOL_NAME(unw_is_signal_frame), unwinder.is_signal_frame) &&
      find_function(library, "_U_dyn_register", unwinder.register_table)) {
    return unwinder;
  }
  return {};
}

}  // namespace stepmortem
