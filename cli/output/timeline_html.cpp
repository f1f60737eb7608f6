
#include "cli/output/summary_html.h"
#include "common/base/hostlist.h"
#include "common/base/ranges.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMostMarks = 12;
constexpr std::size_t kMostLanes = 16;
constexpr std::size_t kLongestLabel = 26;
constexpr double kLeft = 250;
constexpr double kWidth = 610;
constexpr double kLaneHeight = 26;
constexpr double kMarkSize = 18;

struct Lane {
  std::set<std::string> nodes;
  std::vector<std::size_t> marks;  // Indices of the findings shown.
  Duration from = Duration::max();
  Duration to{};
  bool silent = false;
};

// The findings that the verdict cites are chosen first, so that others cannot crowd them out.
std::vector<const JobFinding*> choose_marks(const Summary& summary) {
  auto marks = pointers_to(summary.findings);
  const std::set<std::string> cited(summary.verdict.evidence.begin(),
                                    summary.verdict.evidence.end());
  std::stable_partition(marks.begin(), marks.end(),
                        [&](auto* finding) { return cited.count(finding->summary()) > 0; });
  marks.resize(std::min(marks.size(), kMostMarks));
  sort_by(marks, [](auto* one) { return one->time; });
  return marks;
}

std::vector<Lane> group_like_nodes(const Summary& summary,
                                   const std::vector<const JobFinding*>& marks) {
  std::map<std::pair<bool, std::vector<std::size_t>>, Lane> by_story;
  std::map<std::string_view, Lane*> lane_of;
  for (const auto& node : summary.nodes) {
    std::vector<std::size_t> its_marks;
    for (std::size_t index = 0; index < marks.size(); ++index) {
      if (marks[index]->nodes.count(node) > 0) its_marks.push_back(index);
    }
    const bool silent = summary.silent_nodes.count(node) > 0;
    Lane& lane = by_story[{silent, its_marks}];
    lane.nodes.insert(node);
    lane.marks = std::move(its_marks);
    lane.silent = silent;
    lane_of[node] = &lane;
  }
  for (const auto& step : summary.steps) {
    for (const auto& part : step.parts) {
      Lane& lane = *lane_of.at(part.node);
      lane.from = std::min(lane.from, part.started);
      lane.to = std::max(lane.to, part.last_seen);
    }
  }
  auto lanes = values_of(std::move(by_story));
  sort_by(lanes, [](const Lane& one) { return one.nodes.size(); });
  return lanes;
}

class Drawing {
 public:
  Drawing(const Summary& summary, const std::vector<const JobFinding*>& marks)
      : start_(summary.started),
        span_(
            std::max<Duration>(summary.last_seen - summary.started, std::chrono::milliseconds(1))),
        marks_(marks) {}

  std::string draw(const std::vector<Lane>& lanes) const {
    const double height = kLaneHeight * static_cast<double>(lanes.size());
    std::size_t most_marks = 1;
    for (const auto& lane : lanes) most_marks = std::max(most_marks, lane.marks.size());
    std::string svg =
        format("<svg role=img aria-label=Timeline viewBox='0 0 {} {}'>\n",
               kLeft + kWidth + kMarkSize * static_cast<double>(most_marks + 1), height + 22);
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
    for (std::size_t row = 0; row < lanes.size(); ++row)
      svg += draw_lane(lanes[row], kLaneHeight * (static_cast<double>(row) + 0.5));
    return svg + "</svg>\n";
  }

 private:
  double x_of(Duration time) const {
    return kLeft + kWidth * std::clamp(static_cast<double>((time - start_).count()) /
                                           static_cast<double>(span_.count()),
                                       0.0, 1.0);
  }

  std::string draw_lane(const Lane& lane, double y) const {
    const auto nodes = compress_hostlist(lane.nodes);
    const auto label =
        nodes.size() > kLongestLabel ? nodes.substr(0, kLongestLabel) + "..." : nodes;
    std::string svg = format("<g class=lane><title>{}</title><text x=0 y={}>{}{}</text>",
                             escape_html(nodes), y + 4, escape_html(label),
                             lane.nodes.size() > 1 ? format(" ({})", lane.nodes.size()) : "");
    if (lane.from > lane.to) {
      svg += format("<text class=dim x={} y={}>{}</text>", kLeft + 6, y + 4,
                    lane.silent ? "nothing arrived" : "saw no trouble");
    } else {
      svg += format("<rect class=bar x={:.1f} y={} width={:.1f} height=10 />", x_of(lane.from),
                    y - 5, std::max(x_of(lane.to) - x_of(lane.from), 2.0));
    }
    // Findings of the same moment are drawn side by side.
    double x = 0;
    for (const std::size_t index : lane.marks) {
      const JobFinding& finding = *marks_[index];
      x = std::max(x_of(finding.is_timed ? finding.time : lane.to), x + kMarkSize);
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
  auto marks = choose_marks(summary);
  std::stable_partition(marks.begin(), marks.end(),
                        [](auto* finding) { return finding->is_timed; });
  auto lanes = group_like_nodes(summary, marks);
  const std::size_t lanes_left_out = lanes.size() - std::min(lanes.size(), kMostLanes);
  lanes.resize(lanes.size() - lanes_left_out);
  std::string html = Drawing(summary, marks).draw(lanes) + "<ol>\n";
  for (const auto* finding : marks) {
    html += format("<li><b class={}>{}</b> {}\n", name_of(finding->severity),
                   escape_html(finding->kind), escape_html(finding->summary()));
  }
  html += format(
      "</ol>\n<p><small>A square was seen at the step's end, and has no time of its own. Clocks "
      "may differ by {}.",
      format_duration(summary.clock_skew));
  if (marks.size() < summary.findings.size() || lanes_left_out > 0) {
    html +=
        format(" Left out: {} and {}.", count_of(summary.findings.size() - marks.size(), "finding"),
               count_of(lanes_left_out, "lane"));
  }
  return html + "</small>\n";
}

}  // namespace stepmortem
