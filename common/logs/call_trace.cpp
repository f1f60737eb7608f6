#include "common/logs/call_trace.h"

#include <cctype>
#include <utility>

#include "common/base/ranges.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMaxFrames = 48;
constexpr std::size_t kMaxFrameBytes = 100;
// The registers of an interrupt are printed in the middle of a trace.
constexpr int kMaxLinesWithoutFrame = 12;

bool is_frame(std::string_view word) {
  const auto plus = word.find("+0x");
  return plus != word.npos && plus > 0 && contains(word.substr(plus), "/0x");
}

bool is_module(std::string_view word) {
  return word.size() > 2 && word[0] == '[' && std::isalpha(word[1] & 0xff) && word.back() == ']' &&
         // A word of 18 characters is a stack address, on POWER and in crash(8).
         word.size() != 18;
}

// Returns whether the symbol after this word is not a frame. The word then marks the kernel's
// doubt, or names a register.
bool precedes_non_frame(std::string_view word) {
  constexpr std::string_view kMarks[] = {"?",  "RIP:", "RIP", "IP:", "EIP:",      "NIP",
                                         "LR", "pc",   "lr",  "PC",  "Workqueue:"};
  return has(kMarks, word);
}

}  // namespace

bool CallTrace::add(std::string_view text) {
  if (has_ended_ || text.empty()) return false;
  const bool is_heading = contains(text, "Call Trace") || contains(text, "Call trace");
  has_ended_ = (is_heading && !frames_.empty()) || starts_with(text, "WARNING: ") ||
               starts_with(text, "---[ end trace");
  if (has_ended_) return false;

  const auto all = words(text);
  // crash(8) prints "#3 [ffff8801144bfab0] function at ffffffffa02f8eeb [module]".
  const bool is_from_crash = all.size() > 4 && all[0][0] == '#' && all[3] == "at";
  bool has_frame = false;
  for (std::size_t index = 0; index < all.size(); ++index) {
    const auto word = all[index];
    const bool took_module = std::exchange(takes_module_, false);
    if (is_frame(word) || (is_from_crash && index == 2)) {
      has_frame = true;
      if (!std::exchange(skip_next_frame_, false)) add_frame(word);
    } else if (took_module && is_module(word)) {
      frames_.back().append(" ").append(word.substr(0, kMaxFrameBytes));
    } else if (precedes_non_frame(word)) {
      skip_next_frame_ = true;
    } else if (is_from_crash) {
      takes_module_ = took_module;
    } else if (word != ":" && word != "is" && word != "at" && !contains(word, "[")) {
      skip_next_frame_ = false;
    }
  }
  lines_without_frame_ = has_frame || frames_.empty() ? 0 : lines_without_frame_ + 1;
  has_ended_ = lines_without_frame_ > kMaxLinesWithoutFrame || contains(text, "</TASK>");
  return has_frame || is_heading;
}

void CallTrace::add_frame(std::string_view frame) {
  if (frames_.size() == kMaxFrames) return;
  frames_.emplace_back(frame.substr(0, kMaxFrameBytes));
  takes_module_ = true;
}

}  // namespace stepmortem
