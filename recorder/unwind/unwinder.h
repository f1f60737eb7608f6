// Walks a copy of a thread's stack, with libdw.
#pragma once

#include "recorder/unwind/process_modules.h"

namespace stepmortem {

// What a frame's function was working with.
struct FrameState {
  std::size_t stack_offset = 0;                // The frame begins about here in the sample.
  std::vector<std::uint64_t> saved_registers;  // An unknown one is zero.
};

// Use it in a child. Make it as root, and call it as the process's user: it opens that user's
// files.
class Unwinder {
 public:
  // `root` is as for ProcessModules. The process is known to have lived until `alive_at`.
  Unwinder(const JobProcess& process, Duration alive_at, UniqueFd root);
  Unwinder(const Unwinder&) = delete;
  Unwinder& operator=(const Unwinder&) = delete;

  const ProcessModules& modules() const { return modules_; }

  // The sample must have registers. The frames have no names.
  ThreadStack unwind(const ThreadSample& sample);
  // Returns a state for each frame of the latest stack.
  const std::vector<FrameState>& states() const { return states_; }

 private:
  using Registers = sampled::Registers;

  ThreadStack walk(const Registers& registers);
  ThreadStack walk_with(std::uint64_t frame_pointer);
  ThreadStack walk_past_leaf(ThreadStack leaf);
  std::optional<std::uint64_t> guess_frame_pointer();
  void undo_call();
  bool add_frame(Dwfl_Frame* state);
  std::optional<std::uint64_t> word_at(std::uint64_t address) const;
  static bool read_word(Dwfl* session, Dwarf_Addr address, Dwarf_Word* word, void* self);
  static bool set_registers(Dwfl_Thread* thread, void* self);

  ProcessModules modules_;
  const ThreadSample* sample_ = nullptr;
  Registers registers_{};
  bool after_call_ = false;
  bool read_failed_ = false;  // A read failed while the latest frame was unwound.
  std::size_t read_up_to_ = 0;
  std::uint64_t last_address_ = 0;
  ThreadStack result_;
  std::vector<FrameState> states_;
};

// The recorder's descriptors that a child needs to unwind this process.
std::vector<int> descriptors_for_unwinding(const JobProcess& process,
                                           const SharedFd& mount_namespace);

}  // namespace stepmortem
