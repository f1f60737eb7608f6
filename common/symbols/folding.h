// Tells the program's own frames from those of the libraries in which it waits, which the output
// folds away. Take a stack of sched_yield, opal_progress, PMPI_Barrier, solve and main. Its Fold
// has PMPI_Barrier as `call` and solve as `own`, and the first two frames are not shown.
#pragma once

#include "common/symbols/frame.h"

namespace stepmortem {

// A frame from py-spy has this path, and no address.
constexpr std::string_view kPythonPath = "[python]";

bool is_of_interpreter(const Frame& frame);
bool is_of_mpi_library(std::string_view path);
// Returns whether the frame is in code in which a program waits: the C library, MPI, a transport or
// a GPU's driver.
bool is_of_runtime(const Frame& frame);

// Returns "MPI_Barrier" for MPI_Barrier, PMPI_Barrier, mpi_barrier_ and the like. Returns an empty
// text for a frame that is not an MPI call.
std::string mpi_call_name(const Frame& frame);

// These are indexes into the stack of a thread that has not crashed.
struct Fold {
  // The program called this frame. It equals `own` if the program itself was running.
  std::size_t call = 0;
  // This is the program's innermost frame, or the stack's size if it has none.
  std::size_t own = 0;
};
Fold fold_stack(const Stack& stack);

// The key is equal for threads that are at the same place in the program, wherever they are inside
// the library that it called.
std::string place_key(const Stack& stack);

// Returns the first frame of a crash that is worth showing. It skips the calls that lead to
// abort(), a signal handler that raised the signal again, and the inside of an MPI call.
std::size_t fold_crash(const Stack& stack);

// Replaces the arguments of templates with "<...>".
std::string shorten_templates(std::string_view function);

}  // namespace stepmortem
