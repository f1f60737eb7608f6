#include "cli/commands/fleet/siblings.h"
#include "cli/output/json_stream.h"
#include "cli/output/page.h"
#include "common/base/console.h"
#include "common/base/hostlist.h"

namespace stepmortem {
namespace {

constexpr std::size_t kGroupsShown = 8;
constexpr std::size_t kLongestHostlist = 60;
constexpr std::string_view kStatusesWorstFirst[] = {"fail", "warn", "unknown", "ok"};

// Nodes with one status and the same findings.
struct LikeNodes {
  std::set<std::string> nodes;
  Duration oldest{};
};

std::string list_nodes(const std::set<std::string>& nodes, const Page& page) {
  return page.list(compress_hostlist(nodes), kLongestHostlist);
}

// The age is never negative, although a node's clock may be ahead.
Duration age_of(const FleetNode& node, const Fleet& fleet) {
  return std::max(fleet.now - node.reported_at, Duration());
}

std::string describe_findings(const event::HealthReport& report) {
  auto briefs =
      transformed(report.findings, [](const Finding& one) { return text_at(one.fields, "brief"); });
  if (briefs.empty() && !report.bad_cables.empty())
    briefs.emplace_back("sound, but sees a bad cable");
  if (report.drain_withheld) briefs.emplace_back("not drained because of MaxDrain");
  return join(briefs, ", ");
}

std::string describe_silence(const FleetNode& node) {
  const auto last = node.report ? "the last status was " + node.report->status : "no run is known";
  return node.why_no_report.empty() ? last : format("{}; {}", last, node.why_no_report);
}

void add_like_nodes(std::string_view status, std::map<std::string, LikeNodes> groups, Page& page) {
  auto order = pointers_to(groups);
  sort_by(
      order, [](auto* entry) { return entry->second.nodes.size(); }, std::greater<>());
  const auto row = [&](auto* entry) {
    const auto& [what, like] = *entry;
    return format("{:>5}  {:<7}  {:>8}  {}{}{}", like.nodes.size(), status,
                  like.oldest == Duration() ? "-" : format_duration(like.oldest),
                  list_nodes(like.nodes, page), what.empty() ? "" : ": ", what);
  };
  page.add_some(transformed(order, row), kGroupsShown, "groups");
}

void add_statuses(const Fleet& fleet, Page& page) {
  std::map<std::string, std::map<std::string, LikeNodes>, std::less<>> groups;
  for (const auto& [name, node] : fleet.nodes) {
    LikeNodes& like = !fleet.is_stale(node)
                          ? groups[node.report->status][describe_findings(*node.report)]
                      : fleet.is_silent(node) ? groups["silent"][describe_silence(node)]
                                              : groups["off"][""];
    like.nodes.insert(like.nodes.end(), name);
    if (node.report) like.oldest = std::max({like.oldest, age_of(node, fleet), Duration(1)});
  }
  page.add(format("  {:>5}  {:<7}  {:>8}  {}", "COUNT", "STATUS", "AGE", "NODES"), Page::kStrong);
  for (const char* status : {"fail", "warn", "unknown", "silent", "ok", "off"})
    add_like_nodes(status, std::move(groups[status]), page);
}

void add_section(std::string_view title, const std::vector<std::string>& rows, const char* noun,
                 Page& page) {
  if (rows.empty()) return;
  page.add("");
  page.add(title, Page::kStrong);
  page.add_some(rows, kGroupsShown, noun);
}

void add_cables(const Fleet& fleet, Page& page) {
  const auto row = [](const BadCable& cable) {
    return format("{}: {} (seen {})", describe(cable), cable.seen, format_time(cable.until));
  };
  add_section("Bad cables between switches:", transformed(list_bad_cables(fleet), row), "cables",
              page);
}

void add_siblings(const Fleet& fleet, Page& page) {
  const Siblings siblings = compare_siblings(fleet);
  const auto odd_row = [&](const OddNodes& odd) {
    return format("{:>5}  {}: {}", odd.nodes.size(), list_nodes(odd.nodes, page),
                  join(odd.differences, "; "));
  };
  add_section("Unlike their siblings:", transformed(siblings.odd, odd_row), "groups", page);
  const auto group_row = [&](const NodeGroup& group) {
    return format("{:>5}  {}{}: {}", group.nodes.size(), list_nodes(group.nodes, page),
                  group.partition.empty() ? "" : " in " + group.partition, group.description);
  };
  add_section("Groups of like nodes:", transformed(siblings.groups, group_row), "groups", page);
}

void add_drains(std::string_view title, const std::vector<DrainGroup>& groups, Page& page) {
  const auto row = [&](const DrainGroup& group) {
    return format("{:>5}  {}: {}", group.nodes.size(),
                  page.full() ? group.name : cut_at_word(group.name, kLongestHostlist),
                  list_nodes(group.nodes, page));
  };
  add_section(title, transformed(groups, row), "groups", page);
}

std::string count_statuses(const Fleet& fleet) {
  std::map<std::string, std::size_t, std::less<>> counts;
  for (const auto& [name, node] : fleet.nodes) ++counts[fleet.status_of(node)];
  std::vector<std::string> parts;
  for (const auto status : kStatusesWorstFirst) {
    if (const auto count = counts.find(status); count != counts.end())
      parts.push_back(format("{} {}", count->second, status));
  }
  return format("{}: {}", count_of(fleet.nodes.size(), "node"), join(parts, ", "));
}

Json drains_to_json(const std::vector<DrainGroup>& groups, const char* key) {
  Json list = Json::array();
  for (const auto& group : groups)
    list.push_back({{key, group.name},
                    {"count", group.nodes.size()},
                    {"nodes", compress_hostlist(group.nodes)}});
  return list;
}

Json cable_to_json(const BadCable& cable) {
  Json json = {{"ends", to_json(ends_of(cable))},
               {"summary", format("{}: {}", describe(cable), cable.seen)},
               {"loses_packets", cable.loses_packets},
               {"until_us", cable.until.count()}};
  put(json, "since_us", cable.since);
  return json;
}

Json odd_nodes_to_json(const OddNodes& odd) {
  return {{"nodes", compress_hostlist(odd.nodes)}, {"differences", odd.differences}};
}

Json node_group_to_json(const NodeGroup& group) {
  return {{"partition", group.partition},
          {"nodes", compress_hostlist(group.nodes)},
          {"description", group.description}};
}

Json fleet_node_to_json(const std::string& name, const FleetNode& node, const Fleet& fleet) {
  Json json = node.report ? to_json(*node.report) : Json::object();
  json.erase("bad_cables");  // They are listed once, for the whole fleet.
  if (node.report) {
    json.update({{"last_status", node.report->status},
                 {"time_us", node.reported_at.count()},
                 {"age_us", age_of(node, fleet).count()}});
  }
  json.update(
      {{"node", name}, {"status", fleet.status_of(node)}, {"silent", fleet.is_silent(node)}});
  put(json, "why_unheard", node.why_no_report);
  if (!node.in_slurm) return json;
  json["slurm_state"] = node.in_slurm->state;
  put(json, "reason", node.in_slurm->reason);
  return json;
}

}  // namespace

std::string fleet_to_text(const Fleet& fleet, bool full, bool colour) {
  Page page(full, colour);
  page.add(count_statuses(fleet), Page::kStrong);
  page.add("");
  add_statuses(fleet, page);
  add_cables(fleet, page);
  const FleetDrains drains = group_drains(fleet);
  add_drains("Drained by stepmortem, by cause:", drains.by_cause, page);
  add_drains("The same, by switch:", drains.by_switch, page);
  add_drains("Drained or down for other reasons:", drains.of_others, page);
  add_siblings(fleet, page);
  if (!fleet.notes.empty()) {
    page.add("");
    page.add("Notes:");
  }
  page.add_some(fleet.notes, kGroupsShown, "notes");
  return page.text();
}

void print_fleet_as_json(const Fleet& fleet) {
  JsonStream stream(print);
  const auto write_nodes = [&] {
    for (const auto& [name, node] : fleet.nodes) stream.add(fleet_node_to_json(name, node, fleet));
  };
  const FleetDrains drains = group_drains(fleet);
  const Siblings siblings = compare_siblings(fleet);
  stream.add_object({{"format", kFormatVersion},
                     {"bad_cables", transformed(list_bad_cables(fleet), cable_to_json)},
                     {"odd_nodes", transformed(siblings.odd, odd_nodes_to_json)},
                     {"groups", transformed(siblings.groups, node_group_to_json)},
                     {"drains_by_cause", drains_to_json(drains.by_cause, "cause")},
                     {"drains_by_switch", drains_to_json(drains.by_switch, "switch")},
                     {"other_drains", drains_to_json(drains.of_others, "reason")},
                     {"notes", fleet.notes}},
                    {{"nodes", write_nodes}});
}

}  // namespace stepmortem
