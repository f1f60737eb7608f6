#include "healthcheck/slurm/failed_hooks.h"

#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <ctime>

#include "common/base/child.h"
#include "common/config/slurm_command.h"

namespace stepmortem {
namespace {

// slurmd's req.c logs "error: [job 42] epilog failed status=1:0", or in later releases "JobId=42".
// A step's own lines, such as that of a failed TaskEpilog, have the step before "error:".
constexpr const char* kFailedHook = "error: [^:]* (pro|epi)log failed status=";

std::string fill_in_path(std::string_view pattern, const Config& config) {
  char host[HOST_NAME_MAX + 1] = {};
  gethostname(host, sizeof host - 1);
  const Replacement names[] = {{"%n", config.node}, {"%h", split(host, '.').front()}};
  std::string path;
  while (!pattern.empty()) path += take_replacement(pattern, names);
  return path;
}

// Returns the log and its rotated copies, as far as they were written after `since`.
std::vector<std::string> list_logs(const std::string& path, Duration since) {
  auto paths = files_matching(path + "[.-][0-9]*");
  paths.push_back(path);
  erase_if(paths, [&](const std::string& one) {
    struct stat status {};
    return stat(one.c_str(), &status) != 0 || to_duration(status.st_mtim) < since;
  });
  return paths;
}

bool is_stamped_since(std::string_view line, Duration since) {
  std::tm local{};
  local.tm_isdst = -1;
  return strptime(std::string(line).c_str(), "[%Y-%m-%dT%H:%M:%S", &local) &&
         std::chrono::seconds(std::mktime(&local)) >= since;
}

std::string search_lines(const Config& config, std::string_view log_file, Duration since,
                         Deadline deadline) {
  const bool has_file = starts_with(log_file, "/");
  std::vector<std::string> command = {"/usr/bin/env"};
  if (has_file) {
    const auto paths = list_logs(fill_in_path(log_file, config), since);
    if (paths.empty()) return "";
    command.insert(command.end(), {"zgrep", "-ahE", format("^[^ ]* {}", kFailedHook)});
    command.insert(command.end(), paths.begin(), paths.end());
  } else {
    command.insert(command.end(),
                   {"sh", "-c", R"(journalctl -q -o cat _COMM=slurmd --since "$0" | grep -E "$1")",
                    format("@{}", since / std::chrono::seconds(1)), kFailedHook});
  }
  // The exit status is ignored, because neither a missing log nor a lack of matches is a failed
  // hook.
  Child search(
      program_task("the search", deadline.remaining() * 2, command, program_environment(config)));
  static_cast<void>(search.wait());
  for (const auto line : split(search.output(), '\n')) {
    if (contains(line, "log failed status=") && (!has_file || is_stamped_since(line, since)))
      return contains(line, "epilog failed") ? "Epilog" : "Prolog";
  }
  return "";
}

}  // namespace

Result<std::string> search_slurmd_log(const Config& config, std::string_view log_file,
                                      Duration since, Deadline deadline) {
  // The log may be on a file server.
  auto hook = run_in_child<std::string>(
      [&] { return search_lines(config, log_file, since, deadline); }, deadline);
  return hook ? hook
              : Error{"cannot search slurmd's log for a failed Epilog: " + hook.error().message};
}

}  // namespace stepmortem
