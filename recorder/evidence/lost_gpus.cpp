#include "recorder/evidence/lost_gpus.h"

#include "common/logs/node/occupant.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// A GPU that failed longer ago has more likely been reset than stayed broken unnoticed.
constexpr Duration kOldestFault = 24h;

// The kernel stamps its lines with the seconds since boot.
Duration time_of(const Finding& finding, const char* key) {
  const auto stamp = text_at(finding.fields, key);
  const std::chrono::duration<double> seconds(parse_quantity(stamp).value_or(Quantity()).value);
  return std::chrono::duration_cast<Duration>(std::min<decltype(seconds)>(seconds, 1e6h));
}

LogReading find_lost_gpus(WatchedStep& step) {
  const Config& config = step.config();
  const auto during =
      read_node_logs(config, step.log_start, Deadline::after(1s), {Writer::kKernel});
  auto lost = read_node_logs(config, {}, Deadline::after(2s), {Writer::kKernel}).earlier;
  erase_if(lost, [&](const Finding& one) {
    const auto is_same = [&](const Finding& other) { return other.summary() == one.summary(); };
    return one.meaning().scope != Scope::kGpu || one.severity != Severity::kFail ||
           one.blame != Blame::kNode || time_of(one, "last") < uptime() - kOldestFault ||
           any_of(during.findings, is_same);
  });
  keep_occupants_faults(config, {{}, {}, step.facts().gpus}, lost);
  for (auto& finding : lost) {
    finding.detail += " That was before the job began.";
    finding.fields["during_step"] = false;
  }
  return {std::move(lost)};
}

}  // namespace

void record_gpus_lost_before(const StepPointer& step) {
  const auto record = [step](const Result<LogReading>& reading) {
    step->write_log(event::LogSource::kNode, reading);
  };
  const auto read = [step] { return find_lost_gpus(*step); };
  step->submit(question("kernel log", 5s, as_root<LogReading>(read), record), 2);
}

}  // namespace stepmortem
