#include "cli/record/crashes.h"

#include <csignal>
#include <map>

#include "cli/record/crash_reports.h"
#include "common/base/exit_status.h"

namespace stepmortem {
namespace {

// The recorder sees the crashed thread inside our signal handler. The crash itself is in the first
// frame below the top that was interrupted, and not left by a call.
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

Crash crash_of_slurmstepd(const NodeStep& node_step) {
  // The parsed trace is not cached, because those of all nodes of a large job would fill the
  // memory.
  auto traced = node_step.crash_threads ? node_step.crash_threads.body->parse()
                                        : event::CrashThreads{"no recorder traced it"};
  const event::Crash& own = *node_step.crash;
  Crash crash;
  crash.process = "slurmstepd";
  crash.of_slurmstepd = true;
  crash.signal = own.signal;
  crash.time = node_step.crash ? node_step.crash.time : node_step.crash_threads.time;
  crash.pid = node_step.crash ? own.pid : traced.pid;
  crash.address = own.address;
  crash.access = own.access;
  if (own.sender_pid != crash.pid) crash.sender_pid = own.sender_pid;
  crash.phase = own.last_hook;
  crash.registers = own.registers;
  crash.thread = {node_step.crash ? own.tid : traced.tid, own.thread, node_step.crash_stack->frames,
                  node_step.crash_stack->complete};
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
void add_kernel_line(const FindingFacts& line, Crash& crash) {
  if (line.pid == crash.thread.tid) crash.address = line.address;
  if (!crash.thread.frames.empty() || !line.offset) return;
  Frame& frame = crash.thread.frames.emplace_back();
  frame.path = line.module;
  frame.offset = *line.offset;
  frame.is_file_offset = true;
  crash.thread.why_cut = "only the kernel's log shows this crash";
}

std::optional<std::int64_t> stack_limit_at_launch(const NodeStep& node_step) {
  const auto& limits = node_step.launch->limits;
  const auto* bytes = limits && limits->count("stack") > 0
                          ? std::get_if<std::int64_t>(&limits->at("stack"))
                          : nullptr;
  return bytes ? std::optional(*bytes) : std::nullopt;
}

Crash crash_of_task(const JoinedCrash& joined_crash, const NodeStep& node_step) {
  const event::TaskCrash& seen = joined_crash.seen;
  Crash crash;
  crash.process = seen.process.empty() ? "a task" : seen.process;
  crash.signal = seen.signal;
  crash.time = joined_crash.time;
  crash.pid = seen.pid;
  crash.sent_by_kill = seen.code == SI_USER;
  crash.overwritten = seen.overwritten;
  crash.stack_overflow = seen.stack_overflow;
  crash.stack_limit = seen.stack_limit;
  if (seen.stack_overflow && !seen.stack_limit && seen.pid == seen.task)
    crash.stack_limit = stack_limit_at_launch(node_step);
  crash.thread.why_cut = seen.why_no_stack;
  if (joined_crash.stack) crash.thread = (*joined_crash.stack)->stack;
  crash.thread.tid = seen.tid;
  if (joined_crash.kernel_line)
    add_kernel_line(read_facts(joined_crash.kernel_line->fields), crash);
  return crash;
}

class CrashMerger {
 public:
  // A likeness holds the address of the shared stack, the signal, and any other text that tells
  // crashes apart. Crashes with equal likenesses are surely alike, so only the first one's stack is
  // parsed.
  using Likeness = std::tuple<const void*, int, std::string>;

  template <typename Describe>
  Crash& add(const NodeStep& node_step, Duration time, Likeness alike, const Describe& describe) {
    Crash*& known = by_likeness_[{*node_step.restart, std::move(alike)}];
    if (!known) known = &merge(node_step, describe());
    Crash& crash = *known;
    if (crash.count++ == 0 || time < crash.first) {
      crash.first = time;
      crash.first_node = node_step.node;
    }
    crash.nodes.insert(crash.nodes.end(), node_step.node);
    crash.steps.insert(node_step.step);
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
  Crash& merge(const NodeStep& node_step, Crash crash) {
    crash.restart = *node_step.restart;
    crash.sample_node = node_step.node;
    std::string signature = format("{} {} {} {}", crash.restart, crash.process,
                                   crash.signal.value_or(0), signature_of(crash.thread.frames));
    // With no stack, nothing shows that two crashes of slurmstepd are alike, so they stay apart.
    if (crash.thread.frames.empty() && crash.of_slurmstepd)
      signature += format(" {} {}", node_step.node, crash.pid);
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

void add_crashes_of(const NodeStep& node_step, CrashMerger& merger) {
  if (node_step.state == StepState::kCrashed) {
    const bool has_whole_stack = node_step.crash && node_step.crash_stack->complete;
    const void* source =
        has_whole_stack ? static_cast<const void*>(node_step.crash_stack.body.get()) : &node_step;
    merger.add(
        node_step, node_step.crash ? node_step.crash.time : node_step.crash_threads.time,
        {source, node_step.crash->signal.value_or(0), node_step.crash_threads ? "traced" : ""},
        [&] { return crash_of_slurmstepd(node_step); });
  }
  for (const auto& joined_crash : join_crash_reports(node_step)) {
    const event::TaskCrash& seen = joined_crash.seen;
    const void* source = joined_crash.stack
                             ? static_cast<const void*>(joined_crash.stack->body.get())
                             : joined_crash.kernel_line;
    Crash& crash = merger.add(node_step, joined_crash.time, {source, seen.signal, seen.process},
                              [&] { return crash_of_task(joined_crash, node_step); });
    if (seen.rank) crash.ranks.insert(*seen.rank);
  }
}

// The output does not say which process printed a line. So an assertion is matched to a crash only
// if it fits the stack, or if the job has just one assertion and one abort.
bool fits(const FindingFacts& assertion, const Crash& crash, bool is_only_choice) {
  const std::string file(base_name(assertion.file));
  const std::string& function = assertion.function;
  const auto is_its_frame = [&](const Frame& frame) {
    if (frame.line > 0) return base_name(frame.file) == file && assertion.line == frame.line;
    return !function.empty() && frame.function.substr(0, frame.function.find('(')) == function;
  };

  const Stack& frames = crash.thread.frames;
  return any_of(frames, is_its_frame) ||
         (is_only_choice && starts_with(assertion.process, crash.process));
}

void add_assertions(const std::vector<Step>& steps, std::vector<Crash>& crashes) {
  std::map<std::string, const Finding*> assertions;
  for (const auto& step : steps) {
    for (const auto& node_step : step.node_steps) {
      for (const Finding* finding :
           logged_findings(node_step, event::LogSource::kStderr, kind::kAssert)) {
        assertions[finding->detail] = finding;
      }
    }
  }
  const auto is_abort = [](const Crash& crash) {
    return crash.signal == SIGABRT && !crash.of_slurmstepd;
  };
  const bool is_only_choice =
      assertions.size() == 1 && std::count_if(crashes.begin(), crashes.end(), is_abort) == 1;
  for (const auto& [sentence, finding] : assertions) {
    const FindingFacts facts = read_facts(finding->fields);
    for (auto& crash : crashes) {
      if (!is_abort(crash) || !fits(facts, crash, is_only_choice)) continue;
      crash.assertion = sentence;
      crash.assertion_site = facts.assertion_site();
    }
  }
}

}  // namespace

std::vector<Crash> merge_crashes(const std::vector<Step>& steps) {
  CrashMerger merger;
  for (const auto& step : steps) {
    for (const auto& node_step : step.node_steps) add_crashes_of(node_step, merger);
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
