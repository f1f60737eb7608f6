// Runs the table in verdict_cases.txt.
#include "cli/summary/summary.h"
#include "cli/verdict/rules.h"
#include "common/base/files.h"
#include "common/base/hostlist.h"
#include "tests/support/shell.h"
#include "tests/support/told_job.h"

namespace stepmortem::test {
namespace {

constexpr std::string_view kSiteRules = R"(
[rule gpu-xid]
kind = gpu.xid
writer = kernel
severity = fail
blame = node
match = NVRM: Xid \(PCI:(?P<gpu>[\w:]+)\): %{number:code}
same = gpu code
summary = GPU {gpu} reported Xid {code}
next = Call the GPU desk.

[rule fan]
kind = site.fan
severity = fail
blame = node
match = cooling: fan has stopped
summary = A fan has stopped
next = Call facilities.

[rule fan-slow]
kind = site.fan
blame = node
match = cooling: fan is slow
summary = A fan is slow
next = Call facilities.

[rule licence]
kind = site.licence
severity = fail
blame = peer
match = no licence server answers
summary = The licence server is down
next = Restart lmgrd.

[rule solver-panic]
kind = process.exception
match = solver (?P<aborts>panics): (?P<message>.*)
summary = The solver gave up: {message}
)";

TEST(VerdictCases, EachGetsItsRuleBlameAndWords) {
  const auto table = read_file(source("tests/unit/cli/verdict_cases.txt"), 1 << 20).value_or("");
  Messages messages;
  std::set<std::string_view> rules_seen;
  std::size_t cases = 0;
  for (auto line : split(table, '\n')) {
    if (line.empty() || line[0] == '#') continue;
    if (line[0] == '$') {
      std::string& message = messages[std::string(take_field(line, ' ').substr(1))];
      message.append(message.empty() ? "" : "\n").append(line);
      continue;
    }
    SCOPED_TRACE(line);
    const auto columns = split(line, '|');
    const bool has_site_rules = contains(columns[0].substr(0, columns[0].find(':')), "site");
    Collector collector;
    for (const auto& event :
         tell_job(trim(columns[0]), messages, has_site_rules ? kSiteRules : "").lines)
      collector.add(event, {"the test"});
    const Verdict verdict = summarize(collector.finish(), {1s}).back().verdict;
    EXPECT_EQ(format("{} {}{}", verdict.rule, name_of(verdict.blame),
                     verdict.is_from_output ? " by output" : ""),
              trim(columns.at(1)))
        << verdict.summary;
    EXPECT_THAT(format("{} {}. {}", verdict.kind, verdict.summary, verdict.next),
                HasSubstr(trim(columns.at(2))));
    if (columns.size() > 3) {
      EXPECT_EQ(verdict.nodes.empty() ? "-" : compress_hostlist(verdict.nodes), trim(columns[3]));
    }
    rules_seen.insert(verdict.rule);
    ++cases;
  }
  EXPECT_GE(cases, 100U);
  // verdict_rules_test.cpp and the cluster's tests have the others, whose events a story cannot
  // tell.
  EXPECT_EQ(rules_seen.size(), verdict_rule_names().size() - 5);
}

}  // namespace
}  // namespace stepmortem::test
