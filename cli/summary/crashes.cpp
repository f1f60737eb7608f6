#include "cli/summary/crashes.h"

#include <algorithm>
#include <map>

#include "common/base/exit_status.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

ThreadStack thread_from_json(const Json& json) {
  return {int_at(json, "tid").value_or(0), text_at(json, "name"),
          stack_from_json(array_at(json, "frames")), flag_at(json, "complete").value_or(false)};
}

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

void add_traced_threads(const Json& traced, Crash& crash) {
  crash.abort_message = text_at(traced, "abort_message");
  crash.why_no_threads = traced.is_null() ? "no recorder traced it" : text_at(traced, "problem");
  for (const auto& json : array_at(traced, "threads")) {
    ThreadStack thread = thread_from_json(json);
    if (thread.tid == crash.thread.tid) {
      use_if_longer(std::move(thread), crash.thread);
    } else {
      crash.other_threads.push_back(std::move(thread));
    }
  }
}

Crash crash_of(const NodeStep& part) {
  const Event& witness = part.crash ? *part.crash : *part.crash_threads;
  const Json& json = witness.json;
  Crash crash;
  crash.process = "slurmstepd";
  crash.signal = int_at(json, "signal");
  crash.restart = part.restart.value_or(0);
  crash.sample_node = part.node;
  crash.time = witness.time;
  crash.pid = int_at(json, "pid").value_or(0);
  crash.address = text_at(json, "address");
  crash.access = text_at(json, "access");
  if (int_at(json, "sender_pid") != crash.pid) crash.sender_pid = int_at(json, "sender_pid");
  crash.phase = text_at(json, "phase");
  crash.registers = object_at(json, "registers");
  crash.thread = thread_from_json(keys_of(part.crash_stack));
  crash.thread.tid = int_at(json, "tid").value_or(0);
  crash.thread.name = text_at(json, "thread");
  add_traced_threads(keys_of(part.crash_threads), crash);
  return crash;
}

std::string signature_of(const Crash& crash) {
  std::string signature = format("{} {}", crash.restart, crash.signal.value_or(0));
  for (const auto& frame : crash.thread.frames) {
    signature += format(" {}:{}", frame.build_id, location_of(frame));
  }
  // With no stack, nothing shows that two crashes are alike.
  if (crash.thread.frames.empty()) signature += format(" {} {}", crash.sample_node, crash.pid);
  return signature;
}

}  // namespace

std::vector<Crash> merge_crashes(const std::vector<Step>& steps) {
  std::map<std::string, Crash> by_signature;
  for (const auto& step : steps) {
    for (const auto& part : step.parts) {
      if (part.state != StepState::kCrashed) continue;
      Crash crash = crash_of(part);
      Crash& merged = by_signature[signature_of(crash)];
      if (merged.count == 0 || (merged.other_threads.empty() && !crash.other_threads.empty())) {
        crash.count = merged.count;
        crash.nodes = std::move(merged.nodes);
        crash.steps = std::move(merged.steps);
        merged = std::move(crash);
      }
      ++merged.count;
      merged.nodes.insert(part.node);
      merged.steps.insert(part.step);
    }
  }
  std::vector<Crash> crashes;
  crashes.reserve(by_signature.size());
  for (auto& entry : by_signature) crashes.push_back(std::move(entry.second));
  std::stable_sort(crashes.begin(), crashes.end(),
                   [](const Crash& a, const Crash& b) { return a.time < b.time; });
  return crashes;
}

std::string describe_signal(const Crash& crash) {
  if (!crash.signal) return "an unrecorded signal";
  std::string name = signal_name(*crash.signal);
  if (crash.sender_pid) return format("{} sent by pid {}", name, *crash.sender_pid);
  if (crash.address.empty()) return name;
  const char* how = crash.access == "write"     ? "writing"
                    : crash.access == "read"    ? "reading"
                    : crash.access == "execute" ? "jumping to"
                                                : "at";
  return format("{} {} {}", name, how, crash.address);
}

}  // namespace stepmortem
