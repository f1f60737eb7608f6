#include "cli/sources/job_filter.h"

#include <pwd.h>

#include "cli/slurm/slurm_time.h"
#include "common/base/hostlist.h"
#include "common/events/trouble.h"

namespace stepmortem {
namespace {

std::vector<std::string> items_of(std::string_view list) {
  std::vector<std::string> items;
  for (const auto item : split(list, ',')) {
    if (!trim(item).empty()) items.emplace_back(trim(item));
  }
  return items;
}

Result<void> parse_time_option(const std::string& text, std::optional<Duration>& time) {
  if (text.empty()) return {};
  const auto parsed = parse_slurm_time(text);
  if (!parsed) return parsed.error();
  time = *parsed;
  return {};
}

}  // namespace

Result<JobFilter> JobFilter::parse(const FilterOptions& options) {
  JobFilter filter;
  if (auto parsed = parse_time_option(options.start, filter.start); !parsed) return parsed.error();
  if (auto parsed = parse_time_option(options.end, filter.end); !parsed) return parsed.error();
  for (const auto& user : items_of(options.users)) {
    const passwd* entry = getpwnam(user.c_str());
    const auto uid = entry ? entry->pw_uid : parse_integer<std::int64_t>(user);
    // A record takes the user's name from the job's environment, where it can be forged. So names
    // are compared only if this node cannot turn the name into a uid.
    if (uid) filter.uids_.insert(*uid);
    if (!uid) filter.users_.insert(user);
  }
  if (const auto good = check_hostlist(options.nodes); !good && !options.nodes.empty())
    return Error{format("'{}' is not a list of nodes: {}", options.nodes, good.error().message)};
  filter.nodes_ = expand_hostlist(options.nodes);
  if (filter.nodes_.empty() && !options.nodes.empty()) {
    return Error{format("'{}' names more nodes than any cluster has", options.nodes)};
  }
  for (const auto& name : items_of(options.blames)) {
    const auto blame = parse_name<Blame>(name);
    if (!blame) {
      return Error{format(
          "'{}' is not a blame: node, fabric, peer, storage, slurm, application, none or unknown",
          name)};
    }
    filter.blames_.emplace(name_of(*blame));
  }
  filter.kinds_ = items_of(options.kinds);
  filter.with_clean = options.all || filter.blames_.count("none") > 0;
  return filter;
}

bool JobFilter::accepts(const Summary& summary) const {
  const auto is_wanted_node = [&](const std::string& node) { return nodes_.count(node) > 0; };
  const auto is_wanted_kind = [&](const Finding& finding) {
    return any_of(kinds_, [&](const std::string& kind) {
      return finding.kind == kind || starts_with(finding.kind, kind + ".");
    });
  };
  return (!owner || summary.uid == owner) &&
         (with_clean || !kinds_.empty() || is_trouble(summary.verdict.blame)) &&
         (!start || summary.last_seen >= *start || summary.state == StepState::kRunning) &&
         (!end || summary.started <= *end) &&
         ((users_.empty() && uids_.empty()) ||
          users_.count(summary.user) + uids_.count(summary.uid.value_or(-1)) > 0) &&
         (nodes_.empty() || any_of(summary.nodes, is_wanted_node)) &&
         (blames_.empty() || blames_.count(std::string(name_of(summary.verdict.blame))) > 0) &&
         (kinds_.empty() || any_of(summary.findings, is_wanted_kind));
}

}  // namespace stepmortem
