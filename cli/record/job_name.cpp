#include "cli/record/job_name.h"

#include "common/base/text.h"
#include "common/events/envelope.h"

namespace stepmortem {

Result<JobName> parse_job_name(std::string_view text) {
  const auto job = text.substr(0, text.find('.'));
  const auto mark = job.find_first_of("_+");
  const auto id = parse_integer<std::uint32_t>(job.substr(0, mark));
  const bool is_alias = mark != job.npos;
  const auto part = parse_integer<std::uint32_t>(is_alias ? job.substr(mark + 1) : "0");
  auto step = text.substr(std::min(job.size() + 1, text.size()));
  // What follows a + is the component of a heterogeneous step.
  step = step.substr(0, step.find('+'));
  const bool step_is_good = job.size() == text.size() || parse_integer<std::uint32_t>(step) ||
                            step == kBatchStep || step == kExternStep || step == "interactive";
  if (!id || !part || !step_is_good) {
    return Error{format("'{}' is not a job id, such as 42, 42.0, 42.batch, 42_7 or 42+1", text)};
  }
  return JobName{*id, is_alias ? format("{}{}{}", *id, job[mark], *part) : "", std::string(step),
                 *part};
}

}  // namespace stepmortem
