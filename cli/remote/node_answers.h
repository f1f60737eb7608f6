// Defines how nodes answer over one shared pipe. Long lines from several nodes can get mixed there,
// so an answer is sent in short pieces, each on a line that names its node.
#pragma once

#include <functional>
#include <map>
#include <string>

namespace stepmortem {

// `answer` has no line break.
std::string to_answer_lines(std::string_view node, std::string_view answer);
// Any number of events may come before the answer. The reader need not keep them all in memory.
std::string to_event_lines(std::string_view node, std::string_view event);

class AnswerJoiner {
 public:
  using Take = std::function<void(const std::string& node, std::string_view answer)>;
  explicit AnswerJoiner(Take take, Take take_event = {})
      : take_(std::move(take)), take_event_(std::move(take_event)) {}

  // Returns false for a line that is no part of an answer. What comes before the node's name, as
  // from pdsh, is ignored.
  bool add(std::string_view line);

 private:
  Take take_, take_event_;
  std::map<std::string, std::string> unfinished_;  // The key is the node's name.
};

}  // namespace stepmortem
