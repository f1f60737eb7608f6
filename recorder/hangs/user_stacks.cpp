#include "recorder/hangs/user_stacks.h"

#include <unistd.h>

#include "common/base/checksum.h"
#include "common/symbols/folding.h"
#include "recorder/hangs/python_frames.h"
#include "recorder/hangs/sample_threads.h"
#include "recorder/processes/namespaces.h"
#include "recorder/unwind/unwinder.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// An admin who asks wants to know of this moment, and the last routine sample may be minutes old.
constexpr Duration kPauseBetweenRounds = 250ms;
constexpr Duration kLongestWaitForACpu = 1s;
constexpr Duration kYoungestForPySpy = 1s;
constexpr std::size_t kVariableBytes = 4096;

struct Round {
  Duration time;
  std::map<pid_t, ThreadSample> samples;
};

std::vector<Round> take_rounds(const UserStacksRequest& request) {
  std::vector<pid_t> living;
  for (const auto& thread : request.threads) {
    if (!thread.trapped) living.push_back(thread.tid);
  }
  std::vector<Round> rounds;
  while (rounds.size() < (request.sample.kind == SampleKind::kAsked ? 2U : 1U)) {
    if (!rounds.empty()) sleep_for(kPauseBetweenRounds);
    rounds.push_back({request.sample.clocks.uptime(),
                      sample_threads(living, request.sample.tracepoints,
                                     request.deadline.within(kLongestWaitForACpu))});
  }
  return rounds;
}

UniqueFd open_root(const SeenThread& thread, const UserStacksRequest& request,
                   LivingRoots& living) {
  const auto caught = request.caught_roots.find(thread.process->known.mount_namespace);
  if (caught != request.caught_roots.end()) return UniqueFd(dup(caught->second.get()));
  return thread.process->has_exited ? UniqueFd() : living.open_root_of(thread.tid);
}

// The kernel maps the executable before any library.
std::string executable_of(const JobProcess& process) {
  const Mapping* first = nullptr;
  for (const auto& [start, mapping] : *process.mappings) {
    if (!first || mapping.mapped_at < first->mapped_at) first = &mapping;
  }
  return first ? first->file->path : "";
}

// A loop around one of these waits, although it is in and out of the call all the time.
bool only_polls(const Frame& call) {
  const auto name = mpi_call_name(call);
  return starts_with(name, "MPI_Test") || name == "MPI_Iprobe" || name == "MPI_Improbe" ||
         name == "MPI_Wtime";
}

std::uint32_t checksum_of_register(std::uint64_t value) {
  return value == 0 ? 0 : checksum({reinterpret_cast<const char*>(&value), sizeof value});
}

// The program's variables are in its own frames, and in the registers that its call has saved.
// What a library does below them changes with each sample.
Fingerprint fingerprint_of(const ThreadStack& stack, const std::vector<FrameState>& states,
                           const ThreadSample& sample, const SeenThread& thread) {
  const Stack& frames = stack.frames;
  const Fold fold = fold_stack(frames);
  const bool has_own_frames = fold.own < frames.size();
  if (thread.is_stopped || (!has_own_frames && !stack.complete)) return {};
  Fingerprint fingerprint{checksum(place_key(frames)), {thread.io}};
  if (!has_own_frames) return fingerprint;
  if (only_polls(frames[fold.call])) {
    Stack loop(frames.begin() + static_cast<std::ptrdiff_t>(fold.own), frames.end());
    loop.front().is_return_address = false;
    fingerprint.place = checksum(place_key(loop));
  }
  const FrameState& state = states[fold.own];
  const auto variables =
      std::string_view(sample.stack)
          .substr(std::min(state.stack_offset, sample.stack.size()), kVariableBytes);
  fingerprint.data.push_back(checksum(variables));
  for (const auto value : state.saved_registers)
    fingerprint.data.push_back(checksum_of_register(value));
  if (fold.own == 0 && !sample.is_from_proc && !thread.trapped) {
    auto registers = *sample.registers;
    registers[sampled::kProgramCounter] = 0;
    fingerprint.data.push_back(
        checksum({reinterpret_cast<const char*>(&registers), sizeof registers}));
  }
  fingerprint.sleeps = std::any_of(frames.data(), &frames[fold.own], [](const Frame& frame) {
    return contains(frame.function, "sleep") || contains(frame.function, "select");
  });
  if (!fingerprint.sleeps && mpi_call_name(frames[fold.call]).empty())
    fingerprint.wake_ups = thread.wake_ups;
  return fingerprint;
}

class StackReader {
 public:
  // Only this needs root: it copies the threads' stacks and enters their mounts.
  explicit StackReader(const UserStacksRequest& request)
      : request_(request), rounds_(take_rounds(request)) {
    LivingRoots living;
    for (const auto& thread : request.threads) {
      const JobProcess& process = thread.process->known;
      auto& unwinder = unwinders_[process.pid];
      if (!unwinder)
        unwinder = std::make_unique<Unwinder>(process, request.sample.at,
                                              open_root(thread, request, living));
    }
  }

  // This opens and parses the user's files.
  void read(const UserFork& fork, const Reply<UserStacks>& reply) {
    const auto unwind_and_answer = [&] {
      unwind_all();
      reply(report(false));
      if (request_.sample.kind != SampleKind::kRoutine) reply(report(true));
    };
    unwind_and_answer();
    if (!was_refused_a_file() && !lacks_python_frames()) return;
    fork.as_job_user_in_full([&] {
      if (was_refused_a_file()) unwind_and_answer();
      if (!lacks_python_frames()) return;
      add_python_frames();
      reply(report(true));
    });
  }

 private:
  struct Unwound {
    const SeenThread* seen;
    ThreadHistory history;
    ThreadStack stack;
    bool has_fingerprint = false;
  };

  void unwind_all() {
    threads_.clear();
    functions_.clear();
    for (const auto& thread : request_.threads) {
      const auto earlier = request_.histories.find(thread.tid);
      Unwound unwound{&thread,
                      earlier == request_.histories.end() ? ThreadHistory() : earlier->second};
      for (const auto& round : rounds_) {
        const auto sample = round.samples.find(thread.tid);
        if (thread.trapped) unwind(*thread.trapped, round.time, unwound);
        if (sample != round.samples.end()) unwind(sample->second, round.time, unwound);
      }
      if (!unwound.stack.frames.empty()) threads_.push_back(std::move(unwound));
    }
  }

  bool was_refused_a_file() const {
    return any_of(unwinders_, [](auto& one) { return one.second->modules().was_refused_a_file(); });
  }

  bool lacks_python_frames() const {
    return any_of(threads_, [&](const Unwound& thread) { return wants_python_frames(thread); });
  }

  void add_python_frames() {
    std::set<pid_t> wanted;
    for (const auto& thread : threads_) {
      if (wants_python_frames(thread)) wanted.insert(thread.history.pid);
    }
    const auto dumps =
        read_python_frames({wanted.begin(), wanted.end()},
                           request_.deadline.within(request_.deadline.remaining() * 3 / 4));
    for (auto& thread : threads_) {
      const auto dump = dumps.find(thread.history.pid);
      if (dump == dumps.end() || thread.seen->trapped) continue;
      if (!dump->second) {
        const std::string& why = dump->second.error().message;
        if (notes_.empty())
          notes_.insert(format("No Python frames: {}.", split(why, '\n').front()));
      } else if (const auto frames = dump->second->find(thread.history.tid);
                 frames != dump->second->end()) {
        thread.history.python = frames->second;
      }
    }
  }

  Result<UserStacks> report(bool with_names) {
    for (const auto& [pid, unwinder] : unwinders_) {
      if (const auto whole = unwinder->modules().check_for_writes(); !whole) return whole.error();
    }
    UserStacks report{{}, {}, notes_};
    std::map<std::string, std::string> ids;  // The key is the place.
    for (const auto& thread : threads_) {
      UnwoundThread& reported = report.threads.emplace_back(UnwoundThread{thread.history});
      if (request_.sample.kind == SampleKind::kRoutine) continue;
      ThreadStack stack = thread.stack;
      stack.frames = with_python_frames(std::move(stack.frames), thread.history.python);
      const auto place = place_key(stack.frames);
      const auto [known, is_new] =
          ids.try_emplace(place, format("{:08x}", checksum(place + signature_of(stack.frames))));
      reported.stack = known->second;
      if (!is_new) continue;
      if (with_names)
        stack.frames =
            unwinders_.at(thread.history.pid)->modules().with_names(stack.frames, symbols_);
      report.stacks.push_back({reported.stack, std::move(stack)});
    }
    return report;
  }

  void unwind(const ThreadSample& sample, Duration time, Unwound& thread) {
    const JobProcess& process = thread.seen->process->known;
    Unwinder& unwinder = *unwinders_.at(process.pid);
    thread.stack = unwinder.unwind(sample);
    const auto executable = executable_of(process);
    Stack& frames = thread.stack.frames;
    name_for_folding(frames, executable, unwinder.modules());
    ThreadHistory& history = thread.history;
    std::tie(history.pid, history.tid) = std::tie(process.pid, thread.seen->tid);
    history.extend(fingerprint_of(thread.stack, unwinder.states(), sample, *thread.seen), time,
                   std::exchange(thread.has_fingerprint, true));
    history.is_own = any_of(frames, [&](const Frame& frame) {
      return frame.path == executable || is_of_interpreter(frame);
    });
  }

  // Folding needs the names in the C library and MPI, which may be linked into the program. To find
  // one in a large library takes longer than all the rest of a sample.
  void name_for_folding(Stack& frames, const std::string& executable,
                        const ProcessModules& modules) {
    for (auto& frame : frames) {
      const bool is_of_libc = starts_with(base_name(frame.path), "libc.");
      if (frame.path != executable && !is_of_mpi_library(frame.path) && !is_of_libc) continue;
      const auto [known, is_new] = functions_.try_emplace(signature_of({frame}));
      const auto* module = is_new ? modules.symbols_of(frame, symbols_) : nullptr;
      if (module) known->second = module->symbol_of(frame).substr(0, kVariableBytes);
      frame.function = known->second;
    }
  }

  // Python frames cannot be had from a dead process, so routine samples get them ahead of time:
  // when a process first seems stuck, and then ever more rarely.
  bool wants_python_frames(const Unwound& thread) const {
    if (thread.seen->trapped || thread.seen->process->role != ProcessRole::kMain ||
        !any_of(thread.stack.frames, is_of_interpreter)) {
      return false;
    }
    // py-spy opens files through the process's own mounts, which a script may unmount after it.
    if (request_.sample.at - thread.seen->process->known.loaded_at < kYoungestForPySpy)
      return false;
    const unsigned samples = thread.history.equal_samples;
    return request_.sample.kind != SampleKind::kRoutine ||
           (thread.seen->is_first() && samples > 1 && (samples & (samples - 1)) == 0);
  }

  const UserStacksRequest request_;
  const std::vector<Round> rounds_;
  std::map<pid_t, std::unique_ptr<Unwinder>> unwinders_;
  SymbolFiles symbols_;
  std::map<std::string, std::string> functions_;  // The key is the frame's signature.
  std::vector<Unwound> threads_;
  std::set<std::string> notes_;
};

}  // namespace

ChildTask stack_reader_task(const UserStacksRequest& request, std::vector<int> descriptors) {
  const auto copy = [request] { return StackReader(request); };
  return {"the reader", request.deadline.remaining(),
          as_root_then_job_user_with_fork<UserStacks>(request.sample.user, copy,
                                                      std::mem_fn(&StackReader::read)),
          std::move(descriptors)};
}

}  // namespace stepmortem
