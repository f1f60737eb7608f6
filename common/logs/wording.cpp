#include "common/logs/wording.h"

namespace stepmortem {

std::string fill_in(std::string_view wording, const Fields& fields, std::string_view missing) {
  std::string text;
  std::size_t optional_start = std::string::npos;
  bool is_complete = true;
  for (std::size_t index = 0; index < wording.size(); ++index) {
    const char letter = wording[index];
    const auto name_end = letter == '{' ? wording.find('}', index) : std::string_view::npos;
    if (name_end != std::string_view::npos) {
      const auto value = field(fields, wording.substr(index + 1, name_end - index - 1));
      text += value.empty() ? missing : value;
      is_complete = is_complete && !value.empty();
      index = name_end;
    } else if (letter == '[') {
      optional_start = text.size();
      is_complete = true;
    } else if (letter == ']' && optional_start != std::string::npos) {
      if (!is_complete) text.resize(optional_start);
      optional_start = std::string::npos;
    } else {
      text += letter;
    }
  }
  return text;
}

std::vector<std::string> fields_named_in(std::string_view wording) {
  std::vector<std::string> names;
  for (auto open = wording.find('{'); open != wording.npos; open = wording.find('{', open + 1)) {
    const auto close = wording.find('}', open);
    if (close != wording.npos) names.emplace_back(wording.substr(open + 1, close - open - 1));
  }
  return names;
}

}  // namespace stepmortem
