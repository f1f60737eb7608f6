
#include "cli/output/summary_html.h"
#include "common/base/hostlist.h"
#include "common/base/ranges.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMostMarkers = 12;
constexpr std::size_t kMostRows = 16;
constexpr std::size_t kLongestLabel = 26;
constexpr double kLeft = 250;
constexpr double kWidth = 610;
constexpr double kRowHeight = 26;
constexpr double kMarkSize = 18;

struct Row {
  std::set<std::string> nodes;
  std::vector<std::size_t> markers;  // Indices of the findings shown.
  Duration from = Duration::max();
  Duration to{};
  bool silent = false;
};

// The findings that the verdict cites are chosen first, so that others cannot crowd them out.
std::vector<const JobFinding*> choose_markers(const Summary& summary) {
  auto markers = pointers_to(summary.findings);
  std::set<const JobFinding*> cited;
  for (const Citation& one : summary.verdict.evidence) {
    if (one.index) cited.insert(markers.at(*one.index));
  }
  std::stable_partition(markers.begin(), markers.end(),
                        [&](auto* finding) { return cited.count(finding) > 0; });
  markers.resize(std::min(markers.size(), kMostMarkers));
  sort_by(markers, [](auto* one) { return one->time; });
  return markers;
}

std::vector<Row> group_like_nodes(const Summary& summary,
                                  const std::vector<const JobFinding*>& markers) {
  std::map<std::pair<bool, std::vector<std::size_t>>, Row> by_markers;
  std::map<std::string_view, Row*> row_of;
  for (const auto& node : summary.nodes) {
    std::vector<std::size_t> its_markers;
    for (std::size_t index = 0; index < markers.size(); ++index) {
      if (markers[index]->nodes.count(node) > 0) its_markers.push_back(index);
    }
    const bool silent = summary.silent_nodes.count(node) > 0;
    Row& row = by_markers[{silent, its_markers}];
    row.nodes.insert(node);
    row.markers = std::move(its_markers);
    row.silent = silent;
    row_of[node] = &row;
  }
  for (const auto& step : summary.steps) {
    for (const auto& node_step : step.node_steps) {
      Row& row = *row_of.at(node_step.node);
      row.from = std::min(row.from, node_step.started);
      row.to = std::max(row.to, node_step.last_seen);
    }
  }
  auto rows = values_of(std::move(by_markers));
  sort_by(rows, [](const Row& one) { return one.nodes.size(); });
  return rows;
}

class Drawing {
 public:
  Drawing(const Summary& summary, const std::vector<const JobFinding*>& markers)
      : start_(summary.started),
        span_(
            std::max<Duration>(summary.last_seen - summary.started, std::chrono::milliseconds(1))),
        marks_(markers) {}

  std::string draw(const std::vector<Row>& rows) const {
    const double height = kRowHeight * static_cast<double>(rows.size());
    std::size_t most_markers = 1;
    for (const auto& row : rows) most_markers = std::max(most_markers, row.markers.size());
    std::string svg =
        format("<svg role=img aria-label=Timeline viewBox='0 0 {} {}'>\n",
               kLeft + kWidth + kMarkSize * static_cast<double>(most_markers + 1), height + 22);
    for (const int quarter : {0, 1, 2, 3, 4}) {
      const double x = kLeft + kWidth * quarter / 4;
      const double seconds = std::chrono::duration<double>(span_).count() * quarter / 4;
      const auto label = quarter == 0   ? format_time(start_)
                         : seconds < 10 ? format("+{:.3g} s", seconds)
                                        : "+" + format_duration(span_ * quarter / 4);
      svg += format(
          "<path class=axis d='M{0} 0V{1}'/><text x={0} y={2} text-anchor=middle>{3}</text>\n", x,
          height, height + 15, label);
    }
    for (std::size_t row = 0; row < rows.size(); ++row)
      svg += draw_row(rows[row], kRowHeight * (static_cast<double>(row) + 0.5));
    return svg + "</svg>\n";
  }

 private:
  double x_of(Duration time) const {
    return kLeft + kWidth * std::clamp(static_cast<double>((time - start_).count()) /
                                           static_cast<double>(span_.count()),
                                       0.0, 1.0);
  }

  std::string draw_row(const Row& row, double y) const {
    const auto nodes = compress_hostlist(row.nodes);
    const auto label =
        nodes.size() > kLongestLabel ? nodes.substr(0, kLongestLabel) + "..." : nodes;
    std::string svg = format("<g class=lane><title>{}</title><text x=0 y={}>{}{}</text>",
                             escape_html(nodes), y + 4, escape_html(label),
                             row.nodes.size() > 1 ? format(" ({})", row.nodes.size()) : "");
    if (row.from > row.to) {
      svg += format("<text class=dim x={} y={}>{}</text>", kLeft + 6, y + 4,
                    row.silent ? "nothing arrived" : "saw no trouble");
    } else {
      svg += format("<rect class=bar x={:.1f} y={} width={:.1f} height=10 />", x_of(row.from),
                    y - 5, std::max(x_of(row.to) - x_of(row.from), 2.0));
    }
    // Findings of the same moment are drawn side by side.
    double x = 0;
    for (const std::size_t index : row.markers) {
      const JobFinding& finding = *marks_[index];
      x = std::max(x_of(finding.is_timed ? finding.time : row.to), x + kMarkSize);
      svg += format(
          "<rect class={} x={:.1f} y={} width=16 height=16 rx={} /><text class=mark x={:.1f} "
          "y={}>{}</text>",
          name_of(finding.severity), x - 8, y - 8, finding.is_timed ? 8 : 2, x, y + 3.5, index + 1);
    }
    return svg + "</g>\n";
  }

  Duration start_;
  Duration span_;
  const std::vector<const JobFinding*>& marks_;
};

}  // namespace

std::string timeline_to_html(const Summary& summary) {
  auto markers = choose_markers(summary);
  std::stable_partition(markers.begin(), markers.end(),
                        [](auto* finding) { return finding->is_timed; });
  auto rows = group_like_nodes(summary, markers);
  const std::size_t rows_left_out = rows.size() - std::min(rows.size(), kMostRows);
  rows.resize(rows.size() - rows_left_out);
  std::string html = Drawing(summary, markers).draw(rows) + "<ol>\n";
  for (const auto* finding : markers) {
    html += format("<li><b class={}>{}</b> {}\n", name_of(finding->severity),
                   escape_html(finding->kind), escape_html(finding->summary()));
  }
  html += format(
      "</ol>\n<p><small>A square was seen at the step's end, and has no time of its own. Clocks "
      "may differ by {}.",
      format_duration(summary.clock_skew));
  if (markers.size() < summary.findings.size() || rows_left_out > 0) {
    html += format(" Left out: {} and {}.",
                   count_of(summary.findings.size() - markers.size(), "finding"),
                   count_of(rows_left_out, "lane"));
  }
  return html + "</small>\n";
}

}  // namespace stepmortem
