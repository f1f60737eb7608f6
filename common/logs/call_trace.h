// Collects the first kernel call trace in the text that it is given, without the frames that the
// kernel marks with '?' as mere leftovers on the stack.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace stepmortem {

class CallTrace {
 public:
  // Returns whether the text was part of the trace.
  bool add(std::string_view text);

  // Each is "function+0x4c/0xa0 [module]", innermost first.
  std::vector<std::string> take_frames() { return std::move(frames_); }

 private:
  void add_frame(std::string_view frame);

  std::vector<std::string> frames_;
  bool has_ended_ = false;
  int lines_without_frame_ = 0;
  // These carry over from one line to the next, because a frame may be wrapped.
  bool skip_next_frame_ = false;
  bool takes_module_ = false;
};

}  // namespace stepmortem
