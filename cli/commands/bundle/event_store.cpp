#include "cli/commands/bundle/event_store.h"

namespace stepmortem {
namespace {

// The torn line or the archive that showed the loss is not in the bundle, so an event states it.
Event describe_lost_end(std::uint32_t job, const NodeStep& part) {
  const auto writer = "reader-of-recorder-" + part.stepd;
  return make_event(
      {{}, "", part.node, "", writer, 0, part.last_seen, {}, job, part.step, part.stepd},
      event::RecordCut{true});
}

}  // namespace

EventStore::Tie EventStore::tie_of(const Event& event) {
  if (event.is<event::NodeClean>()) return Tie::kTime;
  if (event.is<event::ArchiveRead>()) return Tie::kAlways;
  if (const auto cut = event.as<event::JobCut>())
    return cut->is_of_archive() ? Tie::kArchivesCut : Tie::kSpoolsCut;
  return event.is<event::JobState>() && event.origin.step->stepd.empty() ? Tie::kSlurmsAnswer
                                                                         : Tie::kStep;
}

void EventStore::add(const Event& event) {
  const auto origin =
      origins_.emplace(event.origin.node, event.origin.writer, event.origin.step->stepd).first;
  const std::string line = to_line(event.json);
  entries_.push_back({event.time, &*origin, event.sequence, file_.size(),
                      static_cast<std::uint32_t>(line.size()), tie_of(event)});
  file_.append(line);
}

void EventStore::select(const Summary& summary) {
  std::set<std::pair<std::string_view, std::string_view>> stepds;
  for (const auto& step : summary.steps) {
    for (const auto& part : step.parts) {
      stepds.emplace(part.node, part.stepd);
      if (part.lacks_record_end) add(describe_lost_end(summary.job, part));
    }
  }
  const auto is_of_another_job = [&](const Entry& entry) {
    const auto& [node, writer, stepd] = *entry.origin;
    switch (entry.tie) {
      case Tie::kTime: return entry.time < summary.started || entry.time > summary.last_seen;
      case Tie::kSlurmsAnswer: return !summary.has_slurms_answer;
      case Tie::kArchivesCut: return summary.cuts.count("") == 0;
      case Tie::kSpoolsCut: return summary.cuts.count(node) == 0;
      case Tie::kAlways: return false;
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
