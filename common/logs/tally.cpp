#include "common/logs/tally.h"

#include <map>

#include "common/logs/completion_status.h"
#include "common/logs/input/stamp.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMaxGroupBytes = std::size_t{4} << 20;

std::string group_key(const Rule& rule, const Fields& fields) {
  std::string key = rule.name + '\n';
  for (const auto& name : rule.same) key.append(field(fields, name)) += '\n';
  return key;
}

std::size_t bytes_of(const LogEvent& event) {
  constexpr std::size_t kPerString = 64;
  std::size_t bytes = event.evidence.size();
  for (const auto& entry : event.fields) bytes += entry.second.size() + 2 * kPerString;
  for (const auto& frame : event.call_trace) bytes += frame.size() + kPerString;
  return bytes;
}

// Where stamps cannot be compared, the order of reading decides.
void widen_times(EventGroup& group, const std::string& time) {
  if (time.empty() || time == group.last_time) return;
  if (group.first_time.empty() || is_earlier(time, group.first_time).value_or(false)) {
    group.first_time = time;
  }
  if (!is_earlier(time, group.last_time).value_or(false)) group.last_time = time;
}

bool is_flush(const EventGroup& group) {
  return field(group.first.fields, "wc_status") == kFlushStatus;
}

// Returns the error with the same peer. If either names no peer, it returns the last error before
// the flush.
EventGroup* cause_of(const EventGroup& flush, std::vector<EventGroup>& groups) {
  const auto peer = field(flush.first.fields, "peer");
  EventGroup* with_peer = nullptr;
  EventGroup* earlier = nullptr;
  for (auto& group : groups) {
    if (group.first.rule->kind != flush.first.rule->kind || is_flush(group) ||
        !group.first.fields.count("wc_status")) {
      continue;
    }
    const auto theirs = field(group.first.fields, "peer");
    const bool came_before = group.order < flush.order;
    if (!peer.empty() && peer == theirs && (came_before || !with_peer)) with_peer = &group;
    if ((peer.empty() || theirs.empty()) && came_before) earlier = &group;
  }
  return with_peer ? with_peer : earlier;
}

void fold_flushes(std::vector<EventGroup>& groups) {
  for (auto& group : groups) {
    EventGroup* cause = is_flush(group) ? cause_of(group, groups) : nullptr;
    if (cause) cause->flushed += std::exchange(group.count, 0);
  }
  erase_if(groups, [](const EventGroup& group) { return group.count == 0; });
}

}  // namespace

void Tally::add(LogEvent&& event, const std::string& file) {
  if (event.rule->role == RuleRole::kRecovery) return add_recovery(event);
  if (groups_.size() >= kMaxGroups || bytes_ >= kMaxGroupBytes) make_room();
  const auto [entry, is_new] = groups_.try_emplace(group_key(*event.rule, event.fields));
  EventGroup& group = entry->second;
  group.count += event.count;
  group.skipped += event.skipped;
  widen_times(group, event.time);
  add_name(group, group.hosts, event.host);
  add_name(group, group.files, file);
  add_label(group.slurm_tasks, event.slurm_task);
  add_label(group.ranks, event.rank);
  group.last_line = std::max(group.last_line, event.line);
  group.first.is_conclusive = event.is_conclusive |= group.first.is_conclusive;
  if (is_new && event.rule->has_recovery) {
    rules_seen_.insert(event.rule->name);
    awaited_.emplace(field(event.fields, "peer"), entry->first);
  }
  if (!is_new && (!group.first.call_trace.empty() || event.call_trace.empty())) return;

  if (is_new) {
    group.order = groups_begun_++;
    group.first = std::move(event);
  } else {
    bytes_ -= bytes_of(group.first);
    group.first.call_trace = std::move(event.call_trace);
  }
  bytes_ += bytes_of(group.first);
}

EventSink Tally::sink(const std::string& file) {
  return [this, file](LogEvent&& event) { add(std::move(event), file); };
}

void Tally::add_name(EventGroup& group, std::set<std::string>& names, const std::string& name) {
  if (name.empty() || names.count(name)) return;
  if (names_ >= kMaxNames && !names.empty()) {
    group.names_are_cut = true;
    return;
  }
  names.insert(name);
  ++names_;
}

void Tally::add_label(std::set<long>& numbers, std::optional<long> label) {
  if (label && names_ < kMaxNames && numbers.insert(*label).second) ++names_;
}

// A Lustre log can be full of "Connection restored", and nearly none of those lines end a loss that
// the log has. Skipping them makes such a log several times as fast to read.
bool Tally::may_recover(const Rule& recovery, std::string_view line) const {
  if (!any_of(recovery.clears,
              [&](const std::string& name) { return rules_seen_.count(name) > 0; }))
    return false;
  // Only a NID is easy to find in a raw line.
  const auto at = line.rfind('@');
  if (at == line.npos) return true;
  // find_first_of() would call memchr for each byte.
  const auto is_in_nid = [](char byte) { return byte > ')' && byte != '-' && byte != ','; };
  std::size_t start = at, end = at;
  while (start > 0 && is_in_nid(line[start - 1])) --start;
  while (end < line.size() && is_in_nid(line[end]) && line[end] != '.') ++end;
  const auto [first, last] = awaited_.equal_range(line.substr(start, end - start));
  return std::any_of(first, last, [&](const auto& awaited) {
    const EventGroup& group = groups_.at(awaited.second);
    const auto is_in_line = [&](std::string_view word) {
      return group.hosts.count(std::string(word)) > 0;
    };
    return group.recovered < group.count &&
           (group.hosts.empty() || any_of(words(line), is_in_line) || calendar_length(line) == 0);
  });
}

void Tally::add_recovery(const LogEvent& event) {
  for (const auto& name : event.rule->clears) {
    const auto entry = groups_.find(group_key(*catalogue_.rule_named(name), event.fields));
    if (entry == groups_.end()) continue;
    EventGroup& group = entry->second;
    if (event.host.empty() || group.hosts.count(event.host)) {
      group.recovered = std::min(group.count, group.recovered + event.count);
    }
  }
}

void Tally::merge(EventGroup& into, const EventGroup& from) {
  into.count += from.count;
  into.skipped += from.skipped;
  into.names_are_cut = into.names_are_cut || from.names_are_cut;
  widen_times(into, from.first_time);
  widen_times(into, from.last_time);
  bytes_ -= bytes_of(from.first);
  names_ -= from.hosts.size() + from.files.size() + from.slurm_tasks.size() + from.ranks.size();
  into.last_line = std::max(into.last_line, from.last_line);
  for (const auto& host : from.hosts) add_name(into, into.hosts, host);
  for (const auto& file : from.files) add_name(into, into.files, file);
}

void Tally::make_room() {
  using Entry = const decltype(groups_)::value_type*;
  std::map<const Rule*, std::vector<Entry>> by_rule;
  for (const auto& entry : groups_) {
    if (!entry.second.is_remainder) by_rule[entry.second.first.rule].push_back(&entry);
  }
  const auto has_fewer = [](const auto& left, const auto& right) {
    return left.second.size() < right.second.size();
  };
  const auto largest = std::max_element(by_rule.begin(), by_rule.end(), has_fewer);
  if (largest == by_rule.end()) return;
  auto& [rule, entries] = *largest;
  std::sort(entries.begin(), entries.end(), [](Entry left, Entry right) {
    return std::pair(right->second.count, left->second.order) <
           std::pair(left->second.count, right->second.order);
  });

  EventGroup& remainder = groups_[rule->name];
  if (!std::exchange(remainder.is_remainder, true)) {
    remainder.first.rule = rule;
    remainder.order = groups_begun_++;
  }
  for (std::size_t index = (entries.size() + 1) / 2; index < entries.size(); ++index) {
    merge(remainder, entries[index]->second);
    groups_.erase(groups_.find(entries[index]->first));
  }
  erase_if(awaited_, [&](const auto& awaited) { return groups_.count(awaited.second) == 0; });
}

std::vector<EventGroup> Tally::take_groups() {
  auto groups = values_of(std::exchange(groups_, {}));
  sort_by(groups, [](const EventGroup& group) { return group.order; });
  names_ = bytes_ = 0;
  rules_seen_.clear();
  awaited_.clear();
  fold_flushes(groups);
  return groups;
}

}  // namespace stepmortem
