#include "cli/output/stack_text.h"

#include "common/base/hostlist.h"
#include "common/symbols/folding.h"

namespace stepmortem {
namespace {

using event::Motion;

constexpr std::size_t kShortStack = 12;
constexpr std::size_t kShortKernelStack = 6;
constexpr std::size_t kWidestName = 32;

// Sums up the frames before `end` in one line, which names the innermost and the outermost.
std::string describe_folded(const Stack& frames, std::size_t end) {
  const auto name = [](const Frame& frame) {
    return frame.function.empty() ? std::string(base_name(frame.path)) : short_name_of(frame);
  };
  if (end == 1) return format("... inside {} (--full)", name(frames.front()));
  return format("... {} from {} to {} (--full)", count_of(end, "inner frame"),
                name(frames[end - 1]), name(frames.front()));
}

// Returns where the program's frames end. Beyond that there is only the Python interpreter, or the
// C library's code that calls main().
std::size_t end_of_program(const Stack& frames) {
  const auto last = std::find_if(frames.rbegin(), frames.rend(),
                                 [](auto& frame) { return frame.path == kPythonPath; });
  if (last != frames.rend()) return static_cast<std::size_t>(frames.rend() - last);
  const Frame* main = first_of(frames, [](auto& frame) { return frame.function == "main"; });
  return main ? static_cast<std::size_t>(main - frames.data()) + 1 : frames.size();
}

std::string describe_motion(const JobStack& stack) {
  if (stack.is_stopped) return ": stopped";
  if (stack.motion() == Motion::kStill) return ": still for " + format_duration(stack.still_for);
  if (stack.motion() == Motion::kUnknown) return "";
  return format(": {}", name_of(stack.motion()));
}

void add_stack(const JobStack& stack, Page& page) {
  page.add("");
  page.add(headline_of(stack), Page::kStrong);
  if (stack.kernel) {
    const auto& frames = stack.kernel->stack;
    page.add_some(transformed(frames.empty() ? std::vector{stack.kernel->function} : frames,
                              [](const std::string& frame) { return "in the kernel: " + frame; }),
                  kShortKernelStack, "frames");
  }
  add_frames(stack.thread, fold_stack(stack.thread.frames).call, page);
}

}  // namespace

std::string short_name_of(const Frame& frame) {
  constexpr std::size_t kLongestName = 72;
  if (auto call = mpi_call_name(frame); !call.empty()) return call;
  if (frame.function.empty()) return "?";
  const auto name = frame.path == kPythonPath ? frame.function : shorten_templates(frame.function);
  return name.size() <= kLongestName ? name : name.substr(0, kLongestName) + "...";
}

void add_frames(const ThreadStack& thread, std::size_t first, Page& page) {
  const Stack& frames = thread.frames;
  if (page.full()) first = 0;
  const std::size_t end = page.full() ? frames.size() : end_of_program(frames);
  std::vector<std::pair<std::size_t, std::string>> names;
  std::size_t width = 1;
  for (std::size_t index = first; index < end; ++index) {
    const Frame& frame = frames[index];
    names.emplace_back(
        index, page.full() && !frame.function.empty() ? frame.function : short_name_of(frame));
    width = std::max(width, std::min(names.back().second.size(), kWidestName));
  }
  std::vector<std::string> lines;
  for (const auto& [index, name] : names) {
    const Frame& frame = frames[index];
    const auto location = frame.inlined               ? "(inlined)"
                          : frame.path == kPythonPath ? "(Python)"
                                                      : location_of(frame);
    lines.push_back(format("#{:<2} {:<{}}  {}{}", index, name, width, location,
                           frame.file.empty() ? "" : "  " + place_of(frame)));
  }
  if (!thread.complete && end == frames.size()) {
    lines.push_back(format("({}{}{})", lines.empty() ? "no stack" : "the stack was cut here",
                           thread.why_cut.empty() ? "" : ": ", thread.why_cut));
  }
  if (first > 1 || (first == 1 && !frames.front().inlined))
    page.add("  " + describe_folded(frames, first));
  page.add_some(lines, kShortStack, "frames");
}

std::string headline_of(const JobStack& stack) {
  constexpr std::size_t kLongestList = 60;
  const auto cut = [](const std::string& list) { return cut_list(list, kLongestList); };
  const bool is_first_thread = stack.thread.tid == stack.pid;
  const auto* noun = !is_first_thread                                                 ? "thread"
                     : stack.role == event::ThreadRole::kMain && !stack.ranks.empty() ? "rank"
                                                                                      : "process";
  const auto many = std::string_view(noun) == "process" && stack.count != 1
                        ? format("{} processes", stack.count)
                        : count_of(stack.count, noun);
  const auto which =
      !stack.ranks.empty()
          ? format(" (rank{} {})", stack.ranks.find_first_of(",-") == std::string::npos ? "" : "s",
                   cut(stack.ranks))
      : stack.count == 1 ? format(" (pid {})", stack.pid)
                         : "";
  return format("{} of {}{} on {}, step {}{}", many, stack.process, which,
                cut(compress_hostlist(stack.nodes)), cut(describe_steps(stack.steps)),
                describe_motion(stack));
}

void add_stacks(const JobStacks& stacks, std::size_t most, Page& page) {
  auto shown = pointers_to(stacks.own);
  if (page.full()) {
    for (const auto& stack : stacks.others) shown.push_back(&stack);
  } else if (shown.size() > most) {
    // The largest group is always shown, because it is what the odd ones differ from.
    const auto size_of = [](const JobStack* one) {
      return one->role == event::ThreadRole::kMain ? one->count : 0;
    };
    const auto last = shown.begin() + static_cast<std::ptrdiff_t>(most) - 1;
    const auto largest = std::max_element(
        shown.begin(), shown.end(), [&](auto* a, auto* b) { return size_of(a) < size_of(b); });
    if (largest > last) *last = *largest;
    shown.resize(most);
  }
  for (const auto* stack : shown) add_stack(*stack, page);
  if (const auto left = stacks.own.size() + stacks.others.size() - shown.size(); left > 0)
    page.add(format("... {} (--full)", count_of(left, "other stack")));
  if (stacks.unseen > 0)
    page.add(format("The stacks of {} more {} could not be taken.", stacks.unseen,
                    stacks.has_ranks ? "ranks" : "processes"));
}

}  // namespace stepmortem
