#include "common/logs/node/job_output.h"

#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>

#include "common/base/text.h"
#include "common/logs/input/log_scanner.h"
#include "common/logs/node/log_tail.h"
#include "common/logs/node/node_rules.h"
#include "common/logs/report.h"

namespace stepmortem {
namespace {

constexpr std::size_t kTailBytes = std::size_t{256} << 10;
constexpr std::size_t kMaxOutputFindings = 32;
constexpr rlim_t kMaxReaderMemory = rlim_t{1} << 30;

bool take_groups(const JobOutput& output) {
  const passwd* user = output.groups.empty() ? getpwuid(output.uid) : nullptr;
  if (user) return initgroups(user->pw_name, output.gid) == 0;
  return setgroups(output.groups.size(), output.groups.data()) == 0;
}

Result<void> become_owner(const JobOutput& output) {
  if (geteuid() != 0 && geteuid() == output.uid) return {};
  if (!take_groups(output) || setresgid(output.gid, output.gid, output.gid) != 0 ||
      setresuid(output.uid, output.uid, output.uid) != 0) {
    return errno_error("become", format("user {}", output.uid));
  }
  // This is a copy of root's memory, which the user must not be able to trace or dump.
  if (prctl(PR_SET_DUMPABLE, 0) != 0) return errno_error("protect", "the reader's memory");
  return {};
}

Result<LogReading> read_as_owner(const Config& config, const JobOutput& output) {
  LogReading reading;
  const Catalogue catalogue = load_node_rules(config, reading.notices);
  if (const auto became = become_owner(output); !became) return became.error();
  const auto tail = read_log_tail(output.path, output.offset, kTailBytes);
  if (!tail) return tail.error();
  if (tail->is_cut) {
    reading.notices.push_back(
        format("only the last {} KiB of the output were read", kTailBytes >> 10));
  }
  Tally tally(catalogue);
  LogScanner scanner(catalogue, Writer::kProgram, tally.sink());
  scanner.feed(tail->text);
  scanner.finish();
  reading.findings = to_findings(tally.take_groups());
  if (reading.findings.size() > kMaxOutputFindings) {
    reading.notices.push_back(
        format("{} of the output left out",
               count_of(reading.findings.size() - kMaxOutputFindings, "finding")));
    reading.findings.resize(kMaxOutputFindings);
  }
  return reading;
}

}  // namespace

Result<Child> start_job_output_reader(const Config& config, const JobOutput& output,
                                      Deadline deadline) {
  return Child::start([&](int answer_fd) {
    // A change of user cancels the signal on the parent's death, but not this.
    arm_kill_timer(deadline.remaining() + std::chrono::seconds(1));
    const rlimit memory{kMaxReaderMemory, kMaxReaderMemory};
    setrlimit(RLIMIT_DATA, &memory);
    const auto reading = read_as_owner(config, output);
    Json answer = reading ? to_json(*reading) : Json::object();
    if (!reading) {
      answer["error"] = reading.error().message;
      answer["errno"] = reading.error().code;
    }
    write_all(answer_fd, to_line(answer));
  });
}

Result<LogReading> parse_job_output_answer(std::string_view answer) {
  const Json json = parse_object(answer);
  if (json.is_null()) return Error{"the reader of the job's output ended without an answer"};
  if (json.contains("error"))
    return Error{text_at(json, "error"), int_at(json, "errno").value_or(0)};
  // The answer comes from a process of the user's, so it is checked here as well.
  LogReading told = log_reading_from_json(json);
  LogReading reading;
  reading.notices = std::move(told.notices);
  for (auto& finding : told.findings) {
    if (can_drain(finding.kind) || reading.findings.size() == kMaxOutputFindings) continue;
    reading.findings.push_back(std::move(finding));
  }
  return reading;
}

Result<LogReading> read_job_output(const Config& config, const JobOutput& output,
                                   Deadline deadline) {
  auto child = start_job_output_reader(config, output, deadline);
  if (!child) return child.error();
  if (!child->wait(deadline)) {
    return Error{format("cannot read {}: no answer in time", output.path), ETIMEDOUT};
  }
  return parse_job_output_answer(child->output());
}

}  // namespace stepmortem
