#include <algorithm>

#include "cli/output/stack_text.h"
#include "cli/output/summary_html.h"
#include "common/base/hostlist.h"
#include "common/base/ranges.h"
#include "common/base/text.h"
#include "common/symbols/folding.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMostStacks = 50;
constexpr std::size_t kDeepest = 128;

struct Branch {
  std::string label;  // This is HTML, already escaped.
  std::vector<Branch> branches;

  Branch& toward(const std::string& next) {
    Branch* found = first_of(branches, [&](const Branch& one) { return one.label == next; });
    return found ? *found : branches.emplace_back(Branch{next});
  }
};

std::string label_of(const Frame& frame) {
  return format("{} <small>{}</small>", escape_html(short_name_of(frame)),
                escape_html(place_of(frame)));
}

std::string label_of(const Crash& crash) {
  const auto ranks = crash.ranks.empty() ? "" : ", rank " + compress_numbers(crash.ranks);
  const auto text = format("{} x{}: {} on {}{}", describe_signal(crash), crash.count, crash.process,
                           compress_hostlist(crash.nodes), ranks);
  const auto& said = crash.assertion.empty() ? crash.abort_message : crash.assertion;
  return format("<b class=fail>{}</b>{}", escape_html(text),
                said.empty() ? "" : "<br>" + escape_html(said));
}

std::string label_of(const JobStack& stack) {
  std::string label = format("<b class=warn>{}</b>", escape_html(headline_of(stack)));
  if (stack.kernel) label += "<br>in the kernel: " + escape_html(join(stack.kernel->stack, " < "));
  return label;
}

// Adds the frames from the outermost one inwards, as far as `innermost`.
void add_to_tree(const ThreadStack& thread, std::size_t innermost, const std::string& leaf,
                 Branch& root) {
  const Stack& frames = thread.frames;
  const bool has_python = any_of(frames, [](auto& frame) { return frame.path == kPythonPath; });
  Branch* branch = &root;
  if (!thread.complete)
    branch = &root.toward(frames.empty() ? "<small>(no stack)</small>" : "<small>(cut)</small>");
  for (std::size_t depth = std::min(frames.size(), kDeepest); depth > innermost; --depth) {
    const Frame& frame = frames[depth - 1];
    if (!has_python || !is_of_interpreter(frame)) branch = &branch->toward(label_of(frame));
  }
  branch->toward(leaf);
}

// A frame is indented only where the stacks diverge.
std::string branches_to_html(const Branch& stem) {
  std::string html;
  for (const auto& first : stem.branches) {
    html += "<ul>\n";
    const Branch* branch = &first;
    for (;; branch = &branch->branches.front()) {
      html += format("<li>{}\n", branch->label);
      if (branch->branches.size() != 1) break;
    }
    html += branches_to_html(*branch) + "</ul>\n";
  }
  return html;
}

}  // namespace

std::string stack_tree_to_html(const Summary& summary) {
  Branch root;
  std::size_t count = 0;
  const auto add_crashes = [&] {
    for (const Crash& crash : summary.crashes) {
      if (++count <= kMostStacks)
        add_to_tree(crash.thread, fold_crash(crash.thread.frames), label_of(crash), root);
    }
  };
  const bool stacks_first = stacks_come_before_crashes(summary.verdict);
  if (!stacks_first) add_crashes();
  for (const JobStack& stack : summary.stacks.own) {
    if (++count <= kMostStacks)
      add_to_tree(stack.thread, fold_stack(stack.thread.frames).call, label_of(stack), root);
  }
  if (stacks_first) add_crashes();
  const auto rest =
      count > kMostStacks ? format("<p class=dim>and {} more\n", count - kMostStacks) : "";
  return branches_to_html(root) + rest;
}

}  // namespace stepmortem
