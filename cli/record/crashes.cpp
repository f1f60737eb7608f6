#include "cli/record/crashes.h"

#include <csignal>
#include <map>

#include "cli/record/crash_witnesses.h"
#include "common/base/exit_status.h"

namespace stepmortem {
namespace {

// The recorder sees the crashed thread inside our handler. The crash is the first frame below
// the top that was interrupted, rather than left by a call.
void use_if_longer(ThreadStack traced, ThreadStack& own) {
  Stack& frames = traced.frames;
  if (frames.empty()) return;
  auto site = std::find_if(frames.begin() + 1, frames.end(),
                           [](const Frame& frame) { return !frame.is_return_address; });
  // libdw counts the signal trampoline as interrupted too.
  if (site != frames.end() && site + 1 != frames.end() && !site[1].is_return_address) ++site;
  frames.erase(frames.begin(), site);
  if (!own.complete && frames.size() > own.frames.size()) own = std::move(traced);
}

Crash crash_of_slurmstepd(const NodeStep& part) {
  // Not kept in parsed form, which for every node of a large job would fill the memory.
  auto traced = part.crash_threads ? part.crash_threads.body->parse()
                                   : event::CrashThreads{"no recorder traced it"};
  const event::Crash& own = *part.crash;
  Crash crash;
  crash.process = "slurmstepd";
  crash.of_slurmstepd = true;
  crash.signal = own.signal;
  crash.time = part.crash ? part.crash.time : part.crash_threads.time;
  crash.pid = part.crash ? own.pid : traced.pid;
  crash.address = own.address;
  crash.access = own.access;
  if (own.sender_pid != crash.pid) crash.sender_pid = own.sender_pid;
  crash.phase = own.last_hook;
  crash.registers = own.registers;
  crash.thread = {part.crash ? own.tid : traced.tid, own.thread, part.crash_stack->frames,
                  part.crash_stack->complete};
  crash.abort_message = traced.abort_message;
  crash.why_no_threads = traced.problem;
  for (auto& thread : traced.threads) {
    if (thread.tid == crash.thread.tid) {
      use_if_longer(std::move(thread), crash.thread);
    } else {
      crash.other_threads.push_back(std::move(thread));
    }
  }
  return crash;
}

// The kernel's line has the fault's address, and the one frame that there is without a recorder.
void add_kernel_line(const Json& line, Crash& crash) {
  if (int_at(line, "pid") == crash.thread.tid) crash.address = text_at(line, "address");
  const auto offset = address_at(line, "offset");
  if (!crash.thread.frames.empty() || !offset) return;
  Frame& frame = crash.thread.frames.emplace_back();
  frame.path = text_at(line, "module");
  frame.offset = *offset;
  frame.is_file_offset = true;
  crash.thread.why_cut = "only the kernel's log shows this crash";
}

std::optional<std::int64_t> stack_limit_at_launch(const NodeStep& part) {
  const auto& limits = part.launch->limits;
  const auto* bytes = limits && limits->count("stack") > 0
                          ? std::get_if<std::int64_t>(&limits->at("stack"))
                          : nullptr;
  return bytes ? std::optional(*bytes) : std::nullopt;
}

Crash crash_of_task(const WitnessedCrash& witnessed, const NodeStep& part) {
  const event::TaskCrash& seen = witnessed.seen;
  Crash crash;
  crash.process = seen.process.empty() ? "a task" : seen.process;
  crash.signal = seen.signal;
  crash.time = witnessed.time;
  crash.pid = seen.pid;
  crash.sent_by_kill = seen.code == SI_USER;
  crash.stack_overflow = seen.stack_overflow;
  crash.stack_limit = seen.stack_limit;
  if (seen.stack_overflow && !seen.stack_limit && seen.pid == seen.task)
    crash.stack_limit = stack_limit_at_launch(part);
  crash.thread.why_cut = seen.why_no_stack;
  if (witnessed.stack) crash.thread = (*witnessed.stack)->stack;
  crash.thread.tid = seen.tid;
  if (witnessed.kernel_line) add_kernel_line(*witnessed.kernel_line, crash);
  return crash;
}

class CrashMerger {
 public:
  // Equal for crashes that are sure to be, which saves reading each one's stack: where the stack is
  // kept, the signal, and whatever else tells them apart.
  using Likeness = std::tuple<const void*, int, std::string>;

  template <typename Describe>
  Crash& add(const NodeStep& part, Duration time, Likeness alike, const Describe& describe) {
    Crash*& known = by_likeness_[{*part.restart, std::move(alike)}];
    if (!known) known = &merge(part, describe());
    Crash& crash = *known;
    if (crash.count++ == 0 || time < crash.first) {
      crash.first = time;
      crash.first_node = part.node;
    }
    crash.nodes.insert(crash.nodes.end(), part.node);
    crash.steps.insert(part.step);
    return crash;
  }

  std::vector<Crash> take() {
    auto crashes = values_of(std::move(by_signature_));
    sort_by(crashes, [](const Crash& one) {
      return std::tuple(one.thread.frames.empty(), one.count, one.first);
    });
    return crashes;
  }

 private:
  Crash& merge(const NodeStep& part, Crash crash) {
    crash.restart = *part.restart;
    crash.sample_node = part.node;
    std::string signature = format("{} {} {} {}", crash.restart, crash.process,
                                   crash.signal.value_or(0), signature_of(crash.thread.frames));
    // With no stack, nothing shows that two crashes of slurmstepd are alike.
    if (crash.thread.frames.empty() && crash.of_slurmstepd)
      signature += format(" {} {}", part.node, crash.pid);
    Crash& merged = by_signature_[signature];
    const auto worth = [](const Crash& one) {
      return std::pair(!one.other_threads.empty(), one.thread.frames.size());
    };
    if (merged.count > 0 && worth(crash) <= worth(merged)) return merged;
    crash.count = merged.count;
    crash.first = merged.first;
    crash.first_node = std::move(merged.first_node);
    crash.nodes = std::move(merged.nodes);
    crash.steps = std::move(merged.steps);
    crash.ranks = std::move(merged.ranks);
    return merged = std::move(crash);
  }

  std::map<std::string, Crash> by_signature_;
  std::map<std::pair<int, Likeness>, Crash*> by_likeness_;
};

void add_crashes_of(const NodeStep& part, CrashMerger& merger) {
  if (part.state == StepState::kCrashed) {
    const bool has_whole_stack = part.crash && part.crash_stack->complete;
    const void* source =
        has_whole_stack ? static_cast<const void*>(part.crash_stack.body.get()) : &part;
    merger.add(part, part.crash ? part.crash.time : part.crash_threads.time,
               {source, part.crash->signal.value_or(0), part.crash_threads ? "traced" : ""},
               [&] { return crash_of_slurmstepd(part); });
  }
  for (const auto& witnessed : join_crash_witnesses(part)) {
    const event::TaskCrash& seen = witnessed.seen;
    const void* source = witnessed.stack ? static_cast<const void*>(witnessed.stack->body.get())
                                         : witnessed.kernel_line;
    Crash& crash = merger.add(part, witnessed.time, {source, seen.signal, seen.process},
                              [&] { return crash_of_task(witnessed, part); });
    if (seen.rank) crash.ranks.insert(*seen.rank);
  }
}

// The output does not say which process printed a line, so the assertion must fit the stack, or
// be the only one that it can be.
bool fits(const Json& assertion, const Crash& crash, bool is_only_choice) {
  const std::string file(base_name(text_at(assertion, "file")));
  const auto function = text_at(assertion, "function");
  const auto is_its_frame = [&](const Frame& frame) {
    if (frame.line > 0)
      return base_name(frame.file) == file && int_at(assertion, "line") == frame.line;
    return !function.empty() && frame.function.substr(0, frame.function.find('(')) == function;
  };
  const auto process = text_at(assertion, "process");
  const Stack& frames = crash.thread.frames;
  return any_of(frames, is_its_frame) || (is_only_choice && starts_with(process, crash.process));
}

void add_assertions(const std::vector<Step>& steps, std::vector<Crash>& crashes) {
  std::map<std::string, const Json*> assertions;
  for (const auto& step : steps) {
    for (const auto& part : step.parts) {
      for (const Finding* finding :
           logged_findings(part, event::LogSource::kStderr, kind::kAssert)) {
        assertions[finding->detail] = &finding->fields;
      }
    }
  }
  const auto is_abort = [](const Crash& crash) {
    return crash.signal == SIGABRT && !crash.of_slurmstepd;
  };
  const bool is_only_choice =
      assertions.size() == 1 && std::count_if(crashes.begin(), crashes.end(), is_abort) == 1;
  for (auto& crash : crashes) {
    for (const auto& [summary, fields] : assertions) {
      if (is_abort(crash) && fits(*fields, crash, is_only_choice)) crash.assertion = summary;
    }
  }
}

}  // namespace

std::vector<Crash> merge_crashes(const std::vector<Step>& steps) {
  CrashMerger merger;
  for (const auto& step : steps) {
    for (const auto& part : step.parts) add_crashes_of(part, merger);
  }
  auto crashes = merger.take();
  add_assertions(steps, crashes);
  return crashes;
}

std::string describe_signal(const Crash& crash) {
  if (!crash.signal) return "an unrecorded signal";
  std::string name = signal_name(*crash.signal);
  if (crash.sender_pid) return format("{} sent by pid {}", name, *crash.sender_pid);
  if (crash.sent_by_kill) return name + " sent by kill";
  if (crash.address.empty()) return name;
  const char* how = crash.access == "write"     ? "writing"
                    : crash.access == "read"    ? "reading"
                    : crash.access == "execute" ? "jumping to"
                                                : "at";
  return format("{} {} {}", name, how, crash.address);
}

}  // namespace stepmortem
