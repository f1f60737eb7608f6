#include "cli/summary/stack_summary.h"

#include "common/symbols/folding.h"

namespace stepmortem {
namespace {

using event::Motion;
using event::ThreadRole;

constexpr std::size_t kMostOddOnesNamed = 3;

// Returns the function's name without its parameters, the compiler's suffixes or glibc's private
// prefixes.
std::string bare_name(const Frame& frame) {
  constexpr std::size_t kLongestFunction = 80;
  if (auto call = mpi_call_name(frame); !call.empty()) return call;
  const std::string whole = shorten_templates(frame.function);
  std::string_view name = whole;
  constexpr std::string_view kUnnamed = "(anonymous namespace)::";
  if (const auto at = name.rfind(kUnnamed, name.rfind('('));
      at != name.npos && name.find('(') == at)
    name.remove_prefix(at + kUnnamed.size());
  for (const char* suffix : {"(", ".constprop", ".isra", ".part", ".cold"})
    name = name.substr(0, name.find(suffix));
  if (is_of_runtime(frame)) {
    for (const std::string_view prefix : {"__GI_", "__libc_", "___", "__"}) {
      if (starts_with(name, prefix)) name.remove_prefix(prefix.size());
    }
  }
  return name.empty() ? std::string(base_name(frame.path))
                      : std::string(name.substr(0, kLongestFunction));
}

// Returns the frame that the program's author would want to see first.
const Frame& find_site(const Stack& frames, std::size_t own) {
  const auto is_python = [](const Frame& frame) { return frame.path == kPythonPath; };
  const auto is_authors = [](const Frame& frame) {
    return !is_gap(frame) && !contains(frame.file, "/lib/python") &&
           !contains(frame.file, "-packages/") && !starts_with(frame.file, "<") &&
           !contains(frame.file, "/include/") && !starts_with(frame.function, "std::") &&
           !starts_with(frame.function, "__gthread");
  };
  if (const Frame* script =
          first_of(frames, [&](auto& one) { return is_python(one) && is_authors(one); }))
    return *script;
  if (const Frame* library = first_of(frames, is_python)) return *library;
  const auto found =
      std::find_if(frames.begin() + static_cast<std::ptrdiff_t>(own), frames.end(), is_authors);
  return found == frames.end() ? frames[own] : *found;
}

std::string describe_place(const JobStack& stack) {
  const auto verb = [&](const char* one, const char* many) {
    return stack.count == 1 ? one : many;
  };
  const Motion motion = stack.motion();
  const Stack& frames = stack.thread.frames;
  const Fold fold = fold_stack(frames);
  if (frames.empty()) return format("{} no stack", verb("has", "have"));
  if (fold.own == frames.size())
    return format("{} in {}", verb("is", "are"), bare_name(frames.front()));

  const Frame& site = find_site(frames, fold.own);
  const auto call = fold.call < fold.own ? bare_name(frames[fold.call]) : "";
  if (starts_with(call, "MPI_") && motion <= Motion::kStill && !stack.is_stopped)
    return format("{} in {} ({})", verb("waits", "wait"), call, place_of(site));
  const char* stand = stack.is_stopped           ? verb("is stopped in", "are stopped in")
                      : motion == Motion::kStill ? verb("has not moved from", "have not moved from")
                      : motion == Motion::kBusy  ? verb("is busy in", "are busy in")
                      : motion == Motion::kMoving
                          ? verb("is moving, and now in", "are moving, and now in")
                          : verb("is in", "are in");
  const auto function =
      site.function.empty() ? place_of(site) : format("{} ({})", bare_name(site), place_of(site));
  return format("{} {}{}", stand, function, call.empty() ? "" : ", in " + call);
}

std::string describe_group(const JobStack& stack) {
  std::string sentence = describe_threads(stack, true) + " " + describe_place(stack);
  if (const auto& wait = stack.kernel) {
    sentence += format(", and {} in the kernel{}{}", stack.count == 1 ? "waits" : "wait",
                       wait->file_system.empty() ? "" : " for " + wait->file_system,
                       wait->function.empty() ? "" : format(" ({})", wait->function));
  }
  return sentence;
}

}  // namespace

std::vector<std::string> summarize_stacks(const JobStacks& stacks) {
  const JobStack* largest = nullptr;
  std::size_t places = 0;
  for (const auto& stack : stacks.own) {
    if (stack.role != ThreadRole::kMain) continue;
    ++places;
    if (!largest || stack.count >= largest->count) largest = &stack;
  }
  std::vector<const JobStack*> odd = pointers_to(stacks.own);
  erase_if(odd, [&](const JobStack* stack) {
    const bool is_still = stack->motion() == Motion::kStill;
    if (stack == largest) return true;
    if (stacks.progress == JobProgress::kMoving)
      return !is_still || (!stack->kernel && stack->role != ThreadRole::kMain);
    // Most programs have idle threads, so those are named only if the main threads are all alike.
    return stack->role != ThreadRole::kMain && !stack->kernel && (places > 1 || !is_still);
  });
  std::vector<std::string> sentences;
  if (largest && stacks.progress != JobProgress::kMoving)
    sentences.push_back(describe_group(*largest));
  for (std::size_t index = 0; index < std::min(odd.size(), kMostOddOnesNamed); ++index)
    sentences.push_back(describe_group(*odd[index]));
  if (odd.size() > kMostOddOnesNamed)
    sentences.push_back(
        format("Others stand at {}", count_of(odd.size() - kMostOddOnesNamed, "more place")));
  return sentences;
}

std::string describe_progress(const JobStacks& stacks, Moment moment) {
  const char* is = moment == Moment::kNow ? "is" : "was";
  std::size_t all = stacks.unseen, moving = 0;
  Duration still_for = Duration::max(), moved_within{};
  for (const auto& stack : stacks.own) {
    if (stack.role != ThreadRole::kMain) continue;
    all += stack.count;
    moving += stack.with(Motion::kBusy) + stack.with(Motion::kMoving);
    still_for = std::min(still_for, stack.still_for);
    moved_within = std::max(moved_within, stack.moved_within);
  }
  if (stacks.progress == JobProgress::kHung)
    return format("The job {} hung, for {} or more", is, format_duration(still_for));
  if (stacks.progress == JobProgress::kUnknown)
    return format("Whether the job {} making progress is not known", is);
  const char* noun = stacks.has_ranks ? "ranks" : "processes";
  return format("The job {} {}: {} moved in the last {}", is,
                moment == Moment::kTimeLimit ? "out of time" : "still moving",
                all == 1        ? "it"
                : moving == all ? format("all {} {}", all, noun)
                                : format("{} of {} {}", moving, all, noun),
                format_duration(moved_within));
}

std::string next_step_for(const JobStacks& stacks, Moment moment) {
  if (stacks.progress == JobProgress::kHung) {
    return format(
        "Pass the stacks to the job's owner. The first one is the most likely to show why.{}",
        moment == Moment::kTimeLimit ? " More time would not help." : "");
  }
  const bool needs_time = stacks.progress == JobProgress::kMoving && moment == Moment::kTimeLimit;
  return needs_time ? "Ask for more time (--time), or write checkpoints." : "";
}

}  // namespace stepmortem
