#include "cli/commands/bundle/event_store.h"

namespace stepmortem {
namespace {

// The torn line or the archive that showed the loss is not in the bundle, so an event states it.
Event describe_lost_end(std::uint32_t job, const NodeStep& node_step) {
  const auto writer = "reader-of-recorder-" + node_step.stepd;
  return make_event({{},
                     "",
                     node_step.node,
                     "",
                     writer,
                     0,
                     node_step.last_seen,
                     {},
                     job,
                     node_step.step,
                     node_step.stepd},
                    event::RecordCut{true});
}

}  // namespace

EventStore::MatchBy EventStore::match_by(const Event& event) {
  if (event.is<event::NodeClean>()) return MatchBy::kTime;
  if (event.is<event::ArchiveRead>()) return MatchBy::kAlways;
  if (const auto cut = event.as<event::JobCut>())
    return cut->is_of_archive() ? MatchBy::kArchivesCut : MatchBy::kSpoolsCut;
  return event.is<event::JobState>() && event.origin.step->stepd.empty() ? MatchBy::kSlurmsAnswer
                                                                         : MatchBy::kStep;
}

void EventStore::add(const Event& event) {
  const auto origin =
      origins_.emplace(event.origin.node, event.origin.writer, event.origin.step->stepd).first;
  const std::string line = to_line(event.json);
  entries_.push_back({event.time, &*origin, event.sequence, file_.size(),
                      static_cast<std::uint32_t>(line.size()), match_by(event)});
  file_.append(line);
}

void EventStore::select(const Summary& summary) {
  std::set<std::pair<std::string_view, std::string_view>> stepds;
  for (const auto& step : summary.steps) {
    for (const auto& node_step : step.node_steps) {
      stepds.emplace(node_step.node, node_step.stepd);
      if (node_step.lacks_record_end) add(describe_lost_end(summary.job, node_step));
    }
  }
  const auto is_of_another_job = [&](const Entry& entry) {
    const auto& [node, writer, stepd] = *entry.origin;
    switch (entry.tie) {
      case MatchBy::kTime: return entry.time < summary.started || entry.time > summary.last_seen;
      case MatchBy::kSlurmsAnswer: return !summary.has_slurms_answer;
      case MatchBy::kArchivesCut: return summary.cuts.count("") == 0;
      case MatchBy::kSpoolsCut: return summary.cuts.count(node) == 0;
      case MatchBy::kAlways: return false;
      default: return stepds.count({node, stepd}) == 0;
    }
  };
  erase_if(entries_, is_of_another_job);

  const auto key = [](const Entry& entry) {
    return std::tie(entry.time, *entry.origin, entry.sequence);
  };
  // Of duplicate events, the last to arrive is kept, as it is in the summary.
  std::reverse(entries_.begin(), entries_.end());
  sort_by(entries_, key);
  const auto is_same = [&](const Entry& left, const Entry& right) {
    return key(left) == key(right);
  };
  entries_.erase(std::unique(entries_.begin(), entries_.end(), is_same), entries_.end());
}

Result<void> EventStore::for_each(const std::function<void(std::string line)>& take) {
  for (const auto& entry : entries_) {
    auto line = file_.read(entry.offset, entry.length);
    if (!line) return line.error();
    take(std::move(*line));
  }
  return {};
}

}  // namespace stepmortem
