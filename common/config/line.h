// The syntax that configuration files share with slurm.conf.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"

namespace stepmortem {

// `Key=Value`, or a bare word such as `Ignore`.
struct ConfigToken {
  std::string key;
  std::optional<std::string> value;
};

struct ConfigLine {
  int number = 0;
  std::vector<ConfigToken> tokens;
};

// Undoes what editors and pasting from a web page do to a file: its lines then end in LF, and it
// has no byte-order mark, no invisible character and no special kind of space.
std::string plain_text(std::string_view text);

// Splits a command into words as a shell does, with quotes, but expands nothing.
Result<std::vector<std::string>> split_command(std::string_view text);

// Returns the lines that are not blank or comments. An error starts with "FILE:LINE: ".
Result<std::vector<ConfigLine>> split_config(std::string_view text, const std::string& file);

}  // namespace stepmortem
