#include "cli/commands/bundle/vendor_texts.h"

#include "cli/output/crash_text.h"
#include "common/base/hostlist.h"

namespace stepmortem {
namespace {

void add_log(const event::Log& log, const NodeStep& node_step, Page& page) {
  page.add(format("{}, step {}, from {}:", node_step.node, node_step.step, name_of(log.source)));
  for (const auto& finding : log.findings) {
    page.add(format("  {} x{}: {}", finding.kind, finding.count, finding.summary()));
    const auto evidence = text_at(finding.fields, "evidence");
    for (const auto line : split(evidence, '\n')) {
      if (!line.empty()) page.add(format("    > {}", line));
    }
    for (const auto& frame : texts_at(finding.fields, "call_trace")) page.add("      " + frame);
  }
  for (const auto& notice : log.notices) page.add("  note: " + notice);
}

void add_versions(const Summary& summary, Page& page) {
  std::map<std::string, std::set<std::string>> nodes_by_version;
  for (const auto& step : summary.steps) {
    for (const auto& node_step : step.node_steps) {
      const event::StepStart& start = *node_step.start;
      if (node_step.start) {
        nodes_by_version[format("Slurm {}, Linux {} {}, stepmortem {}", start.slurm, start.kernel,
                                start.machine, start.stepmortem)]
            .insert(node_step.node);
      }
      if (!node_step.fabric) continue;
      for (const auto& adapter : node_step.fabric->latest.adapters) {
        if (adapter.firmware.empty()) continue;
        nodes_by_version[format("{} {} firmware {}", adapter.name, adapter.board, adapter.firmware)]
            .insert(node_step.node);
      }
    }
  }
  for (const auto& [version, nodes] : nodes_by_version)
    page.add(format("{}: {}", compress_hostlist(nodes), version));
}

}  // namespace

std::string describe_logs(const Summary& summary) {
  Page page(true);
  for (const auto& step : summary.steps) {
    for (const auto& node_step : step.node_steps) {
      for (const auto& log : node_step.logs) add_log(*log, node_step, page);
    }
  }
  return page.text().empty() ? "No line of the logs matched a rule.\n" : page.text();
}

std::string describe_versions(const Summary& summary) {
  Page page(true);
  add_versions(summary, page);
  for (const auto& crash : summary.crashes) add_build_ids(crash, page);
  return page.text();
}

std::string compose_ticket(const Summary& summary) {
  constexpr std::size_t kMostLines = 10;
  Page page(false);
  page.add("Subject: " + summary.verdict.summary);
  page.add("");
  page.add(format("Job {} ran on {} from {} to {}.", summary.job,
                  count_of(summary.nodes.size(), "node"), format_time(summary.started),
                  format_time(summary.last_seen)));
  for (const auto& [title, lines] : {std::pair("We saw:", &summary.verdict.evidence),
                                     {"After that:", &summary.verdict.consequences}}) {
    if (!lines->empty()) page.add(title);
    page.add_some(sentences_of(*lines), kMostLines, "findings");
  }
  for (std::size_t index = 0; index < std::min<std::size_t>(summary.crashes.size(), 2); ++index) {
    page.add("");
    add_crash(summary.crashes[index], page);
  }
  page.add("");
  page.add("Versions:");
  add_versions(summary, page);
  page.add("");
  page.add(
      "The attached bundle has every thread, the registers and build-ids (summary.txt), and the "
      "log lines (logs.txt).");
  return page.text();
}

}  // namespace stepmortem
