#include "cli/remote/remote_command.h"

#include <unistd.h>

#include <filesystem>

namespace stepmortem {
namespace {

constexpr std::string_view kHostlistMark = "%H";

// The remote shell may be of any kind, so a word is left unquoted only if all shells read it alike.
std::string quote_for_shell(std::string_view word) {
  if (!word.empty() && is_alphanumeric(word, "/._+-")) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word) {
    const bool is_special = letter == '\'' || letter == '!';
    quoted += is_special ? format("'\\{}'", letter) : std::string(1, letter);
  }
  return quoted + "'";
}

std::string shell_command(const Config& config, const std::vector<std::string>& arguments) {
  std::vector<std::string> command = {read_link("/proc/self/exe").value_or("stepmortem")};
  if (config.file != kDefaultConfigPath)
    command.insert(command.end(), {"--config", std::filesystem::absolute(config.file)});
  command.insert(command.end(), arguments.begin(), arguments.end());
  return join(transformed(command, quote_for_shell), " ");
}

}  // namespace

bool takes_hostlist(const Config& config) {
  return any_of(config.remote_command, [](auto& word) { return contains(word, kHostlistMark); });
}

ChildTask remote_task(const Config& config, const std::string& hosts,
                      const std::vector<std::string>& arguments, Duration time_limit) {
  // The admin's own PATH finds the command, and their environment has their keys and tickets.
  std::vector<std::string> argv = {"/usr/bin/env"};
  for (auto word : config.remote_command) {
    if (const auto mark = word.find(kHostlistMark); mark != word.npos)
      word.replace(mark, kHostlistMark.size(), hosts);
    argv.push_back(std::move(word));
  }
  if (!takes_hostlist(config)) argv.push_back(hosts);
  argv.push_back(shell_command(config, arguments));
  std::vector<std::string> environment;
  for (char** entry = environ; *entry; ++entry) environment.emplace_back(*entry);
  return program_task(config.remote_command.front(), time_limit, argv, environment);
}

// A banner or a warning may come first, so the last line counts.
void HostErrors::add(std::string_view line) {
  constexpr std::size_t kLongestReason = 200;
  line = trim(line.substr(0, kLongestReason));
  if (line.empty()) return;
  std::string host = hosts_.size() == 1 ? *hosts_.begin() : "";
  for (auto word : words(line)) {
    if (ends_with(word, ":")) word.remove_suffix(1);
    word.remove_prefix(word.find('@') + 1);
    if (host.empty() && is_host(std::string(word))) host = word;
  }
  // clush and pdsh put the host before ssh's lines. Their own last line only gives ssh's exit
  // status, so it must not replace the reason.
  if (starts_with(line, host + ": ")) line.remove_prefix(host.size() + 2);
  if (contains(line, "exited with exit code") && !about(host).empty()) return;
  if (ends_with(line, ".")) line.remove_suffix(1);
  by_host_[host] = line;
}

std::string HostErrors::about(const std::string& host) const {
  auto found = by_host_.find(host);
  if (found == by_host_.end()) found = by_host_.find("");
  return found == by_host_.end() ? "" : found->second;
}

}  // namespace stepmortem
