#include "cli/output/json_stream.h"

namespace stepmortem {

void JsonStream::add_object(Json members, const LongLists& lists) {
  // A placeholder gives each list its place among the sorted keys.
  for (const auto& list : lists) members[list.first] = nullptr;
  open("", "{", '}');
  for (const auto& member : members.items()) {
    const auto list = lists.find(member.key());
    if (list == lists.end()) {
      add(member.key(), member.value());
    } else {
      open(member.key(), "[", ']');
      list->second();
      close();
    }
  }
  close();
}

void JsonStream::close() {
  const char closing = closings_.back();
  closings_.pop_back();
  if (!std::exchange(is_empty_, false)) write_(line_break());
  write_({&closing, 1});
  if (closings_.empty()) write_("\n");
}

void JsonStream::add(std::string_view key, const Json& value) {
  begin_value(key);
  const std::string document = to_document(value);
  const std::string indent = line_break();
  std::string indented;
  for (const auto line : split(trim(document), '\n'))
    indented.append(indent, 0, indented.empty() ? 0 : indent.size()).append(line);
  write_(indented);
}

void JsonStream::open(std::string_view key, std::string_view opening, char closing) {
  begin_value(key);
  write_(opening);
  closings_ += closing;
  is_empty_ = true;
}

void JsonStream::begin_value(std::string_view key) {
  if (closings_.empty()) return;
  if (!std::exchange(is_empty_, false)) write_(",");
  write_(line_break());
  if (!key.empty()) write_(to_line(key) + ": ");
}

std::string JsonStream::line_break() const {
  return '\n' + std::string(2 * closings_.size(), ' ');
}

}  // namespace stepmortem
