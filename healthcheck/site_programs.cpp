#include "healthcheck/site_programs.h"

#include "common/base/exit_status.h"
#include "common/base/text.h"
#include "common/config/slurm_command.h"

namespace stepmortem {

SiteProgram::SiteProgram(std::string_view setting, const std::string& path, const Config& config,
                         const std::vector<std::string>& more_environment)
    : name_(format("{}={}", setting, path)) {
  if (path.empty()) return;
  auto environment = program_environment(config);
  environment.insert(environment.end(), more_environment.begin(), more_environment.end());
  child_ = start_program({path}, environment);
}

Result<void> SiteProgram::finish(Deadline deadline) {
  constexpr std::size_t kShownOutput = 300;
  if (!child_) return {};
  auto child = *std::exchange(child_, std::nullopt);
  if (!child) return Error{format("{}: {}", name_, child.error().message)};
  const auto status = child->wait(deadline);
  if (status == 0) return {};
  const auto output = trim(child->output()).substr(0, kShownOutput);
  return Error{format("{} {}{}{}", name_,
                      status ? describe_wait_status(*status) : "did not finish in time",
                      output.empty() ? "" : ": ", output)};
}

}  // namespace stepmortem
