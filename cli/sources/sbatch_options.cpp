#include "cli/sources/sbatch_options.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "common/base/files.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

using Arguments = std::vector<std::string_view>;

// Takes "-o X", "-oX", "--output X" and "--output=X". The last one counts.
void take_option(const Arguments& arguments, std::string_view letter, std::string_view name,
                 std::string& value) {
  for (auto next = arguments.begin(); next != arguments.end(); ++next) {
    auto rest = *next;
    const auto option = starts_with(rest, "--") ? take_field(rest, '=') : rest.substr(0, 2);
    // getopt also takes the start of a name, as in --out.
    if (option != letter && (option.size() < 5 || !starts_with(name, option))) continue;
    if (option == letter) rest.remove_prefix(2);
    if (rest.empty() && next + 1 != arguments.end()) rest = *++next;
    value = rest;
    value.erase(std::remove_if(value.begin(), value.end(),
                               [](char one) { return one == '"' || one == '\''; }),
                value.end());
  }
}

std::optional<std::string> read_head_of_script(std::string_view name, const std::string& folder) {
  constexpr std::size_t kHeadBytes = 16384;
  const auto path = starts_with(name, "/") ? std::string(name) : format("{}/{}", folder, name);
  const auto file = open_regular_file(path);
  const auto head = file ? read_at(file->get(), 0, kHeadBytes, path).value_or("") : "";
  return starts_with(head, "#!") ? std::optional(head) : std::nullopt;
}

// sbatch reads directives up to the first command.
Arguments directives_of(std::string_view script) {
  constexpr std::string_view kDirective = "#SBATCH";
  Arguments arguments;
  for (auto line : split(script, '\n')) {
    if (!trim(line).empty() && !starts_with(trim(line), "#")) break;
    if (!starts_with(line, kDirective)) continue;
    line.remove_prefix(kDirective.size());
    for (const auto word : words(line.substr(0, line.find('#')))) arguments.push_back(word);
  }
  return arguments;
}

}  // namespace

OutputOptions find_output_options(std::string_view submit_line, const std::string& folder) {
  // sacct drops the quotes, so the words of --wrap and the script's arguments look like options.
  Arguments given = words(submit_line);
  std::optional<std::string> script;
  const auto ends_options = [&](std::string_view word) {
    if (!starts_with(word, "-")) script = read_head_of_script(word, folder);
    return script || starts_with(word, "--wrap");
  };
  if (!given.empty())
    given.erase(std::find_if(given.begin() + 1, given.end(), ends_options), given.end());
  OutputOptions options;
  for (const auto& arguments : {script ? directives_of(*script) : Arguments(), given}) {
    take_option(arguments, "-o", "--output", options.output);
    take_option(arguments, "-e", "--error", options.error);
  }
  return options;
}

}  // namespace stepmortem
