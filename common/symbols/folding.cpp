#include "common/symbols/folding.h"

#include <cctype>

namespace stepmortem {
namespace {

// A library is recognised by the start of its file's name.
constexpr std::string_view kMpiLibraries[] = {
    "libmpi.", "libmpi_", "libmpich", "libmpifort.", "libmpicxx.", "libmpigf.", "libopen_mpi."};
constexpr std::string_view kRuntimeLibraries[] = {
    "[vdso]",      "ld-",          "libc.so",       "libc-2",      "libpthread",  "librt.",
    "librt-",      "libstdc++.",   "libc++",        "libgcc_s.",   "libgfortran", "libifcore",
    "libgomp",     "libomp",       "libiomp5",      "libopen-pal", "libopen-rte", "libmca_",
    "mca_",        "libpmi",       "libevent",      "libuc",       "libfabric.",  "libpsm",
    "libibverbs.", "libmlx",       "libhcoll.",     "libcxi.",     "libcuda",     "libnccl",
    "librccl.",    "libamdhip64.", "libhsa-runtime"};

template <std::size_t kCount>
bool is_among(std::string_view path, const std::string_view (&libraries)[kCount]) {
  return any_of(libraries, [&](auto start) { return starts_with(base_name(path), start); });
}

// Returns what follows "mpi_" in the name of any binding, in lower case.
std::string mpi_operation(std::string_view function) {
  std::string name(function);
  for (char& letter : name)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  std::string_view rest = name;
  // MPI_Finalize jumps to this function, and leaves no frame of its own.
  if (rest == "ompi_mpi_finalize") return "finalize";
  const auto family = take_field(rest, '_');
  while (ends_with(rest, "_")) rest.remove_suffix(1);
  const bool is_fortran = ends_with(rest, "_f") || ends_with(rest, "_f08");
  if (is_fortran) rest = rest.substr(0, rest.rfind('_'));
  const bool is_call = family == "mpi" || family == "pmpi" || (family == "ompi" && is_fortran);
  return is_call ? std::string(rest) : "";
}

// Returns the index after the outermost frame of MPI, or 0.
std::size_t end_of_mpi(const Stack& stack) {
  std::size_t end = 0;
  for (std::size_t index = 0; index < stack.size(); ++index) {
    const Frame& frame = stack[index];
    // A static Fortran binding is known only by the C function that it calls.
    const bool is_binding =
        end == index && end > 0 && !mpi_operation(frame.function).empty() &&
        mpi_operation(frame.function) == mpi_operation(stack[index - 1].function);
    if (is_of_mpi_library(frame.path) || !mpi_call_name(frame).empty() || is_binding)
      end = index + 1;
  }
  return end;
}

bool raises_a_signal(const Frame& frame) {
  const std::string& name = frame.function;
  return name == "abort" || name == "raise" || name == "gsignal" || ends_with(name, "_raise") ||
         contains(name, "pthread_kill");
}

// libdw counts the trampoline as interrupted, and then the frame that the signal found.
std::size_t end_of_signal_handler(const Stack& stack) {
  for (std::size_t index = 1; index + 1 < stack.size(); ++index) {
    const bool is_trampoline =
        !stack[index].is_return_address && stack[index - 1].is_return_address;
    if (is_trampoline && !stack[index + 1].is_return_address) return index + 1;
  }
  return 0;
}

}  // namespace

bool is_of_interpreter(const Frame& frame) {
  const auto module = base_name(frame.path);
  return starts_with(module, "python") || starts_with(module, "libpython") ||
         starts_with(module, "platform-python");
}

bool is_of_mpi_library(std::string_view path) {
  return is_among(path, kMpiLibraries);
}

bool is_of_runtime(const Frame& frame) {
  return is_of_mpi_library(frame.path) || is_among(frame.path, kRuntimeLibraries);
}

std::string mpi_call_name(const Frame& frame) {
  // The standard reserves these two. A program's own Fortran routine may well be mpi_exchange_.
  const bool is_reserved =
      starts_with(frame.function, "MPI_") || starts_with(frame.function, "PMPI_");
  if (!is_reserved && !is_of_mpi_library(frame.path)) return "";
  std::string operation = mpi_operation(frame.function);
  if (operation.empty()) return "";
  operation[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(operation[0])));
  return "MPI_" + operation;
}

Fold fold_stack(const Stack& stack) {
  std::size_t own = end_of_mpi(stack);
  while (own < stack.size() && is_of_runtime(stack[own])) ++own;
  // A library may have been called by more of itself.
  if (own + 1 < stack.size() && is_gap(stack[own]) && is_of_runtime(stack[own + 1])) {
    for (++own; own < stack.size() && is_of_runtime(stack[own]);) ++own;
  }
  if (own == stack.size()) return {0, own};
  std::size_t call = own == 0 ? 0 : own - 1;
  // A binding may have a private name, around the function that it stands for.
  for (std::size_t index = 0; index < own; ++index) {
    if (!mpi_call_name(stack[index]).empty()) call = index;
  }
  return {call, own};
}

std::string place_key(const Stack& stack) {
  constexpr std::size_t kFramesOfALibrarysThread = 3;
  std::size_t first = fold_stack(stack).own;
  if (first == stack.size()) first -= std::min(first, kFramesOfALibrarysThread);
  std::string key;
  for (std::size_t index = first; index < stack.size(); ++index) {
    const Frame& frame = stack[index];
    if (frame.inlined) continue;
    if (frame.path == kPythonPath) {
      key += format("{}:{} ", frame.file, frame.line);
    } else if (frame.is_return_address) {
      key += format("{}:{} ", frame.build_id, location_of(frame));
    } else {  // A running thread is at another instruction in each sample.
      key += format("{}:{} ", base_name(frame.path), frame.function);
    }
  }
  return key;
}

std::size_t fold_crash(const Stack& stack) {
  std::size_t first = end_of_signal_handler(stack);
  std::size_t own = first;
  bool has_raised = false;
  for (; own < stack.size(); ++own) {
    const auto module = base_name(stack[own].path);
    has_raised = has_raised || raises_a_signal(stack[own]);
    const bool is_on_the_way = raises_a_signal(stack[own]) || is_on_way_to_signal(stack[own]) ||
                               starts_with(module, "libstdc++.") ||
                               starts_with(module, "libgcc_s.");
    if (!is_on_the_way) break;
  }
  if (has_raised && own < stack.size()) first = own;
  const std::size_t call = fold_stack(stack).call;
  return call > first && !mpi_call_name(stack[call]).empty() ? call : first;
}

std::string shorten_templates(std::string_view function) {
  std::string name;
  std::size_t depth = 0;
  for (std::string_view rest = function; !rest.empty();) {
    // The brackets in these operators belong to no template.
    constexpr Replacement kOperators[] = {
        {"operator<=>", "operator<=>"}, {"operator<<", "operator<<"}, {"operator>>", "operator>>"},
        {"operator<", "operator<"},     {"operator>", "operator>"},   {"->", "->"}};
    const auto piece = take_replacement(rest, kOperators);
    if (piece == "<" && !name.empty()) {
      if (depth++ == 0) name += "<...>";
    } else if (piece == ">" && depth > 0) {
      --depth;
    } else if (depth == 0) {
      name += piece;
    }
  }
  return depth == 0 ? name : name + "...";
}

}  // namespace stepmortem
