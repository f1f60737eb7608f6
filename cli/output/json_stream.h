// Writes what to_document() would, piece by piece. A JSON value takes about ten times the memory of
// its text, so a list that grows with the nodes or the jobs is never built whole.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "common/base/json.h"

namespace stepmortem {

using WriteText = std::function<void(std::string_view text)>;

class JsonStream {
 public:
  explicit JsonStream(WriteText write) : write_(std::move(write)) {}

  // For each key, a function that fills its array by adding the items to this stream.
  using LongLists = std::map<std::string, std::function<void()>>;

  // Writes the whole document, or one item of the list that is being filled.
  void add_object(Json members, const LongLists& lists);
  void add(const Json& item) { add("", item); }

 private:
  void add(std::string_view key, const Json& value);
  void open(std::string_view key, std::string_view opening, char closing);
  void close();
  void begin_value(std::string_view key);
  std::string line_break() const;

  WriteText write_;
  std::string closings_;  // The closing bracket of each open object or array.
  bool is_empty_ = true;  // Whether the innermost of them is still empty.
};

}  // namespace stepmortem
