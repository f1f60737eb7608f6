#include "cli/commands/top/totals.h"

#include <algorithm>
#include <functional>

#include "cli/output/table.h"
#include "common/base/ranges.h"

namespace stepmortem {
namespace {

constexpr std::size_t kWidestUser = 16;

std::string word_commonest(const CommonCause& cause, std::size_t jobs) {
  return cause.count() == jobs ? cause.sentence()
                               : format("{} x {}", cause.count(), cause.sentence());
}

Json to_commonest(const CommonCause& cause) {
  return {{"summary", cause.sentence()}, {"count", cause.count()}};
}

}  // namespace

const CommonCause& Totals::Group::commonest() const {
  const auto is_rarer = [](const auto& one, const auto& other) {
    return one.second.count() < other.second.count();
  };
  return std::max_element(causes.begin(), causes.end(), is_rarer)->second;
}

template <typename Key>
auto Totals::leaders_of(const std::map<Key, Group>& groups) const {
  auto leaders = pointers_to(groups);
  sort_by(
      leaders, [](const auto* one) { return one->second.jobs; }, std::greater<>());
  leaders.resize(std::min(leaders.size(), limit_));
  return leaders;
}

void Totals::add(const Summary& job) {
  const auto user = names_.label_of(job);
  const auto key = cause_key(job.verdict);
  for (Group* group : {&by_kind_[{job.verdict.blame, job.verdict.kind}], &by_user_[user]}) {
    ++group->jobs;
    group->users.insert(user);
    group->causes[key].add(job.verdict);
  }
}

void Totals::add_to(Page& page, std::size_t width) const {
  if (by_user_.empty()) return;
  const auto row_of_kind = [](const auto* entry) -> Row {
    const auto& [blame, kind] = entry->first;
    const Group& group = entry->second;
    return {std::to_string(group.jobs), std::to_string(group.users.size()),
            std::string(name_of(blame)), kind.empty() ? "-" : kind,
            word_commonest(group.commonest(), group.jobs)};
  };
  const auto row_of_user = [](const auto* entry) -> Row {
    const Group& group = entry->second;
    return {std::to_string(group.jobs), entry->first,
            word_commonest(group.commonest(), group.jobs)};
  };
  page.add("");
  add_table({{"JOBS", 0, true}, {"USERS", 0, true}, {"BLAME"}, {"KIND"}, {"COMMONEST CAUSE"}},
            transformed(leaders_of(by_kind_), row_of_kind), width, page);
  page.add("");
  add_table({{"JOBS", 0, true}, {"USER", kWidestUser}, {"COMMONEST CAUSE"}},
            transformed(leaders_of(by_user_), row_of_user), width, page);
}

Json Totals::causes_to_json() const {
  Json list = Json::array();
  for (const auto* entry : leaders_of(by_kind_)) {
    const auto& [key, group] = *entry;
    list.push_back({{"blame", name_of(key.first)},
                    {"kind", key.second},
                    {"count", group.jobs},
                    {"users", group.users.size()},
                    {"commonest", to_commonest(group.commonest())}});
  }
  return list;
}

Json Totals::users_to_json() const {
  Json list = Json::array();
  for (const auto* entry : leaders_of(by_user_)) {
    const auto& [user, group] = *entry;
    list.push_back(
        {{"user", user}, {"count", group.jobs}, {"commonest", to_commonest(group.commonest())}});
  }
  return list;
}

}  // namespace stepmortem
