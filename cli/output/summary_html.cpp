#include "cli/output/summary_html.h"

#include "cli/output/fabric_text.h"
#include "cli/output/particulars_text.h"
#include "cli/output/summary_text.h"
#include "common/base/hostlist.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMostItems = 12;

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --fail: #c62828; --warn: #b26a00; --info: #607d8b; --line: #8884; }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 62em; margin: 1.5em auto; padding: 0 1em; overflow-wrap: anywhere; }
h1 { font-size: 1.4em; margin: 0 0 .6em; }
h2 { font-size: 1.05em; margin: 1.3em 0 .4em; border-bottom: 1px solid var(--line); }
p, ul { margin: .3em 0; }
small, .dim { opacity: .7; }
#verdict { border-left: 5px solid var(--fail); background: #8881; padding: .5em 1em; }
#verdict.none { border-color: #2e7d32; }
#verdict.unknown { border-color: var(--warn); }
#cause { font-size: 1.15em; }
svg text { font: 12px system-ui, sans-serif; fill: currentColor; }
svg .bar { fill: #8885; }
svg .axis { stroke: var(--line); }
svg .mark { fill: #fff; font-weight: bold; font-size: 10px; text-anchor: middle; }
.fail { fill: var(--fail); color: var(--fail); }
.warn { fill: var(--warn); color: var(--warn); }
.info { fill: var(--info); color: var(--info); }
#stacks { font: 13px/1.4 ui-monospace, monospace; }
#stacks ul { list-style: none; padding-left: 1.2em; border-left: 1px solid var(--line); }
#stacks > ul { border: 0; padding: 0; }
table { border-collapse: collapse; }
th, td { text-align: left; padding: .1em 1.5em .1em 0; vertical-align: top; }
</style>
)";

std::string list_to_html(const std::vector<std::string>& lines) {
  std::string html = "<ul>\n";
  for (std::size_t index = 0; index < std::min(lines.size(), kMostItems); ++index)
    html += format("<li>{}\n", escape_html(lines[index]));
  if (lines.size() > kMostItems)
    html += format("<li class=dim>and {} more\n", lines.size() - kMostItems);
  return html + "</ul>\n";
}

std::string section(std::string_view title, std::string_view id, const std::string& html) {
  return html.empty() ? "" : format("<h2>{}</h2>\n<div id={}>\n{}</div>\n", title, id, html);
}

std::string verdict_to_html(const Verdict& verdict) {
  std::string html =
      format("<div id=verdict class={}>\n<p><b>{}</b>\n<p id=cause>{}.\n", name_of(verdict.blame),
             escape_html(describe_blame(verdict)), escape_html(whole_summary(verdict)));
  if (!verdict.next.empty()) html += format("<p><b>Next:</b> {}\n", escape_html(verdict.next));
  return html + "</div>\n";
}

std::string counters_to_html(const Summary& summary) {
  struct Rise {
    std::set<std::string> nodes;
    std::int64_t most = 0;
  };
  std::map<std::pair<std::string, std::string>, Rise> rises;
  for (const auto& step : summary.steps) {
    for (const auto& node_step : step.node_steps) {
      if (!node_step.fabric) continue;
      for (const auto& [port, changes] : node_step.fabric->changes) {
        for (const auto& [counter, amount] : changes.rose) {
          Rise& rise = rises[{counter, port}];
          rise.nodes.insert(node_step.node);
          rise.most = std::max(rise.most, amount);
        }
      }
    }
  }
  if (rises.empty()) return "";
  std::string html = "<table>\n<tr><th>Counter<th>Port<th>Rose by up to<th>Nodes\n";
  for (const auto& [key, rise] : rises) {
    html += format("<tr><td>{}<td>{}<td>{}<td>{}\n", escape_html(key.first),
                   escape_html(key.second), rise.most, escape_html(compress_hostlist(rise.nodes)));
  }
  return html + "</table>\n";
}

}  // namespace

std::string escape_html(std::string_view text) {
  std::string html;
  for (const char letter : printable(text)) {
    if (contains("&<>\"'", {&letter, 1})) {
      html += format("&#{};", static_cast<int>(letter));
    } else {
      html += letter;
    }
  }
  return html;
}

std::string summary_to_html(const Summary& summary) {
  const auto title = escape_html(describe_job(summary));
  const auto notes = describe_gaps(summary);
  auto particulars = describe_other_parties(summary);
  for (const auto& lines : {describe_particulars(summary, false), describe_components(summary),
                            describe_output(summary)})
    particulars.insert(particulars.end(), lines.begin(), lines.end());
  return format("{0}<title>{1}</title>\n<h1>{1}</h1>\n", kHead, title) +
         verdict_to_html(summary.verdict) +
         section("The job", "job", particulars.empty() ? "" : list_to_html(particulars)) +
         section("Timeline", "timeline", summary.nodes.empty() ? "" : timeline_to_html(summary)) +
         section("Stacks", "stacks", stack_tree_to_html(summary)) +
         section("Counters that rose", "counters", counters_to_html(summary)) +
         section("Fabric", "fabric",
                 summary.steps.empty() ? "" : list_to_html(describe_fabric(summary.steps))) +
         section("Not seen", "notes", notes.empty() ? "" : list_to_html(notes)) + "</html>\n";
}

}  // namespace stepmortem
