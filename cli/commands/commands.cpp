#include "cli/commands/commands.h"

#include "common/config/values.h"

namespace stepmortem {

Result<Duration> time_for_nodes(const Request& request) {
  auto timeout = parse_duration(request.timeout);
  return timeout ? timeout : Error{"--timeout: " + timeout.error().message};
}

Result<JobChoice> choose_job(const Request& request) {
  const auto timeout = time_for_nodes(request);
  if (!timeout) return timeout.error();
  if (!request.collect && !request.filter.nodes.empty()) return Error{"-w needs --collect"};
  JobChoice choice = request.choice;
  if (request.collect) choice.collect = {request.filter.nodes, *timeout};
  return choice;
}

}  // namespace stepmortem
