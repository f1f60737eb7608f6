#include "recorder/unwind/unwinder.h"

#include <elfutils/version.h>
#include <fcntl.h>

#include <cstring>

#include "common/base/return_address.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMostFrames = 64;
constexpr std::size_t kMostGuesses = 64;
constexpr std::size_t kConvincingDepth = 8;

pid_t next_thread(Dwfl* /*session*/, void* self, void** thread) {
  return std::exchange(*thread, self) ? 0 : 1;
}

std::vector<std::uint64_t> read_saved_registers([[maybe_unused]] Dwfl_Frame* state) {
  std::vector<std::uint64_t> values;
#if _ELFUTILS_PREREQ(0, 188)
  for (const unsigned number : sampled::kCalleeSaved) {
    Dwarf_Word value = 0;
    values.push_back(dwfl_frame_reg(state, number, &value) == 0 ? value : 0);
  }
#endif
  return values;
}

}  // namespace

Unwinder::Unwinder(const JobProcess& process, Duration alive_at, UniqueFd root)
    : modules_(process, alive_at, std::move(root)) {
  // libdw wants some file, to learn the architecture from.
  static Elf* const own =
      elf_begin(open("/proc/self/exe", O_RDONLY | O_CLOEXEC), ELF_C_READ_MMAP, nullptr);
  static const Dwfl_Thread_Callbacks callbacks = {next_thread, nullptr, read_word, set_registers};
  dwfl_attach_state(modules_.session(), own, process.pid, &callbacks, this);
}

ThreadStack Unwinder::unwind(const ThreadSample& sample) {
  sample_ = &sample;
  ThreadStack stack = walk(*sample.registers);
  if (!sample.is_from_proc) return stack;
  if (sampled::kHasLinkRegister) {
    const bool is_leaf = stack.frames.size() == 1 && !stack.frames[0].path.empty() &&
                         !stack.frames[0].is_file_offset;
    return is_leaf ? walk_past_leaf(std::move(stack)) : stack;
  }
  return stack.complete ? stack : walk_with(guess_frame_pointer().value_or(0));
}

ThreadStack Unwinder::walk_with(std::uint64_t frame_pointer) {
  Registers registers = *sample_->registers;
  registers[sampled::kFramePointer] = frame_pointer;
  return walk(registers);
}

// /proc does not show the link register, and a function that calls no other keeps its return
// address nowhere else. So its caller stays unknown. But that caller has saved a frame record, with
// the frame pointer and return address of the function before it, and the walk goes on from there.
ThreadStack Unwinder::walk_past_leaf(ThreadStack leaf) {
  const auto leaf_states = states_;
  const std::uint64_t stack_pointer = (*sample_->registers)[sampled::kStackPointer];
  for (auto slot = stack_pointer; slot < stack_pointer + 8 * kMostGuesses; slot += 8) {
    const auto frame_pointer = word_at(slot), caller = word_at(slot + 8);
    if (!caller || frame_pointer <= slot || !modules_.is_code(*caller)) continue;
    Registers registers{};
    registers[sampled::kStackPointer] = registers[sampled::kFramePointer] = *frame_pointer;
    registers[sampled::kLinkRegister] = *caller;
    ThreadStack rest = walk(registers);
    // Stale words seldom lead this far, so a deep stack need not be whole.
    if (rest.frames.size() < (rest.complete ? 3 : kConvincingDepth)) continue;
    rest.frames.front() = gap_frame();
    rest.frames.insert(rest.frames.begin(), leaf.frames.front());
    states_.insert(states_.begin(), leaf_states.front());
    return rest;
  }
  states_ = leaf_states;
  leaf.complete = false;
  leaf.why_cut = "the kernel does not show the link register of a sleeping thread";
  return leaf;
}

ThreadStack Unwinder::walk(const Registers& registers) {
  registers_ = registers;
  if (sampled::kHasLinkRegister)
    registers_[sampled::kLinkRegister] = without_signature(registers_[sampled::kLinkRegister]);
  result_ = {};
  states_.clear();
  after_call_ = false;
  read_up_to_ = 0;
  if (!modules_.is_code(registers_[sampled::kProgramCounter])) undo_call();
  const auto take_frame = [](Dwfl_Frame* state, void* self) -> int {
    return static_cast<Unwinder*>(self)->add_frame(state) ? DWARF_CB_OK : DWARF_CB_ABORT;
  };
  // libdw takes a return address that it cannot read for the end of the stack.
  const bool ended =
      dwfl_getthread_frames(modules_.session(), 1, take_frame, this) == 0 && !read_failed_;
  if (!ended && result_.why_cut.empty()) {
    result_.why_cut = sample_->stack.empty()
                          ? "the stack could not be read, as after an overflow"
                          : "the rest is not in the sample, or has no unwind table";
  }
  result_.complete = result_.why_cut.empty();
  return std::move(result_);
}

// The walk has stopped in a function that was built with a frame pointer, which points at the word
// below its return address. Earlier calls have left such pairs in its unset variables. So the best
// is the one whose call leads to this function, and the next best the first that gives a whole
// walk.
std::optional<std::uint64_t> Unwinder::guess_frame_pointer() {
  if (states_.empty()) return std::nullopt;
  const std::uint64_t stack_pointer = (*sample_->registers)[sampled::kStackPointer];
  const std::uint64_t stopped_at = last_address_;
  const std::size_t depth = states_.size();
  std::optional<std::uint64_t> first_whole;
  std::size_t guesses = 0;
  for (auto slot = stack_pointer + states_.back().stack_offset; guesses < kMostGuesses; slot += 8) {
    const auto caller = word_at(slot + 8);
    if (!caller) break;
    if (!modules_.is_code(*caller)) continue;
    if (modules_.calls_function_at(*caller, stopped_at)) return slot;
    ++guesses;
    if (!first_whole && walk_with(slot).complete && states_.size() > depth + 1) first_whole = slot;
  }
  return first_whole;
}

// After a call through a bad pointer nothing has run, so the caller is easy to find.
void Unwinder::undo_call() {
  const auto caller = sampled::kHasLinkRegister ? registers_[sampled::kLinkRegister]
                                                : word_at(registers_[sampled::kStackPointer]);
  if (!caller || !modules_.is_code(*caller)) return;
  result_.frames.emplace_back().offset = registers_[sampled::kProgramCounter];
  states_.emplace_back();
  if (!sampled::kHasLinkRegister) registers_[sampled::kStackPointer] += sizeof *caller;
  registers_[sampled::kProgramCounter] = *caller - 1;
  after_call_ = true;
}

std::optional<std::uint64_t> Unwinder::word_at(std::uint64_t address) const {
  const std::uint64_t offset = address - (*sample_->registers)[sampled::kStackPointer];
  std::uint64_t word = 0;
  if (offset > sample_->stack.size() || sample_->stack.size() - offset < sizeof word)
    return std::nullopt;
  std::memcpy(&word, sample_->stack.data() + offset, sizeof word);
  // libdw does not take the signature off a return address.
  const std::uint64_t plain = without_signature(word);
  return plain != word && modules_.is_code(plain) ? plain : word;
}

bool Unwinder::read_word(Dwfl* /*session*/, Dwarf_Addr address, Dwarf_Word* word, void* self) {
  auto& unwinder = *static_cast<Unwinder*>(self);
  const auto found = unwinder.word_at(address);
  unwinder.read_failed_ |= !found;
  if (!found) return false;
  *word = *found;
  const auto offset = address - (*unwinder.sample_->registers)[sampled::kStackPointer];
  unwinder.read_up_to_ = std::max<std::size_t>(unwinder.read_up_to_, offset + sizeof *word);
  return true;
}

bool Unwinder::set_registers(Dwfl_Thread* thread, void* self) {
  const auto& registers = static_cast<Unwinder*>(self)->registers_;
  std::vector<Dwarf_Word> words;
  for (const std::size_t index : sampled::kInDwarfOrder) words.push_back(registers[index]);
  dwfl_thread_state_register_pc(thread, registers[sampled::kProgramCounter]);
  return dwfl_thread_state_registers(thread, 0, static_cast<unsigned>(words.size()), words.data());
}

bool Unwinder::add_frame(Dwfl_Frame* state) {
  Dwarf_Addr address = 0;
  if (!dwfl_frame_pc(state, &address, nullptr)) return false;
  read_failed_ = false;
  FrameState working_with{read_up_to_, read_saved_registers(state)};
  Frame frame;
  // This comes first, since asking whether the frame was interrupted already unwinds it.
  const auto located = modules_.locate(address, frame);
  bool interrupted = result_.frames.empty();
  if (located) dwfl_frame_pc(state, &address, &interrupted);
  frame.is_return_address = !interrupted;
  last_address_ = address - (interrupted ? 0 : 1);
  if (std::exchange(after_call_, false)) {
    ++frame.offset;
    frame.is_return_address = true;
  }
  if (!frame.path.empty() || result_.frames.empty()) {
    result_.frames.push_back(std::move(frame));
    states_.push_back(std::move(working_with));
  }
  if (!located) result_.why_cut = located.error().message;
  if (result_.frames.size() == kMostFrames)
    result_.why_cut = format("the stack has more than {} frames", kMostFrames);
  return result_.why_cut.empty();
}

std::vector<int> descriptors_for_unwinding(const JobProcess& process,
                                           const SharedFd& mount_namespace) {
  std::vector<int> descriptors;
  if (mount_namespace) descriptors.push_back(mount_namespace->get());
  for (const auto& [start, mapping] : *process.mappings) {
    if (mapping.file->copy) descriptors.push_back(mapping.file->copy.get());
  }
  return descriptors;
}

}  // namespace stepmortem
