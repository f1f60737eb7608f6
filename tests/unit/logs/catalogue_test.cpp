#include <random>

#include "common/base/files.h"
#include "common/base/text.h"
#include "tests/unit/logs/log_testing.h"

namespace stepmortem {
namespace {

Result<Catalogue> with_site_rules(std::string_view text) {
  return Catalogue::build(builtin_rule_texts(), {"site.rules", text});
}

std::vector<Finding> found_with(std::string_view rules, std::string_view log) {
  const auto catalogue = with_site_rules(rules);
  EXPECT_TRUE(catalogue) << catalogue.error().message;
  return catalogue ? findings_in(log, log.size(), *catalogue) : std::vector<Finding>();
}

TEST(Catalogue, BuiltInRulesPassTheChecksOfSiteRules) {
  std::string all;
  for (const auto& file : builtin_rule_texts()) all += file.text;
  const auto catalogue = Catalogue::build({}, {"all", all});
  EXPECT_TRUE(catalogue) << catalogue.error().message;
}

TEST(Catalogue, ARuleWhoseValuesAreAllQuotedReadsLikeAPlainOne) {
  const auto found = found_with(R"rule([rule fan]
kind = "site.fan"
match = "fan (?P<fan>\d+) has stopped"
summary = "Fan {fan} has stopped"
next = "Replace it."
example = "fan 2 has stopped"
)rule",
                                "cooling: fan 3 has stopped\n");
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].summary(), "Fan 3 has stopped.");
}

TEST(Catalogue, EveryRuleWinsItsOwnExamples) {
  std::set<std::string_view> proven;
  for (const auto& file : builtin_rule_texts()) {
    for (const auto& section : split_rule_file(file).value_or({})) {
      for (const auto& setting : section.settings) {
        if (setting.name != "example") continue;
        const auto match = builtin_catalogue().match(setting.value, {});
        EXPECT_EQ(match ? match->rule->name : "none", section.name) << setting.value;
        proven.insert(section.name);
      }
    }
  }
  EXPECT_EQ(proven.size(), builtin_catalogue().rules().size());
}

TEST(Catalogue, NoBuiltInKeyNeedsAPassOfItsOwn) {
  for (const auto& rule : builtin_catalogue().rules()) {
    for (const auto& key : rule.keys) {
      EXPECT_GE(key.size(), KeyFilter::kFastKeyLength) << rule.name << ": " << key;
    }
  }
}

TEST(Catalogue, TheConfigurationKnowsEveryKindOfTheNodesLogs) {
  for (const auto& rule : builtin_catalogue().rules()) {
    if (rule.writer == Writer::kProgram || rule.kind.empty()) continue;
    EXPECT_NE(kind_named(rule.kind).drains, Drains::kNever) << rule.kind;
  }
}

TEST(SiteRules, AddAKindBesideTheBuiltInOneForXids) {
  const auto findings = found_with(
      "[rule xid]\r\nkind = gpu.xid\r\nseverity = fail\r\nblame = node\r\nsame = code\r\n"
      "match = Xid \\(PCI:(?P<gpu>[\\w:]+)\\): %{number:code}\r\n"
      "summary = GPU {gpu}\r\n  reported Xid {code}\r\nnext = Reset it.\r\n",
      quiet_lines(700000) + "NVRM: Xid (PCI:0000:07:00): 79, gone\n" + quiet_lines(9000));
  ASSERT_EQ(kinds_of(findings), "gpu.xid gpu.fault");
  EXPECT_EQ(findings[0].summary(), "GPU 0000:07:00 reported Xid 79.");
}

TEST(SiteRules, MeanTheSameHoweverTheyWereTyped) {
  const char* rest = "match = fan '%{number:fan}' stopped\nsummary = Fan {fan}\nnext = n\n";
  const std::string texts[] = {
      "# Ours.\r[rule fan]\rkind = a.b\rseverity = fail\rmatch = fan '(?P<fan>7)' stopped\r"
      "summary = Fan {fan}\rnext = n\r",
      format("[rule fan] # why\nkind = a.b  # why\nseverity = fail\t#why\nsame = fan # why\n{}",
             rest),
      format("[rule fan]\nkind = # why\n  a.b # more\nseverity = \"fail\"\n{}", rest),
      format("[rule\u00a0fan]\nkind\u00a0=\u00a0a.b\u00a0\nseverity = fail\u200b\n{}", rest),
      "\ufeff[rule fan]\nkind = \"a.b\"\nseverity = fail\nsummary = Fan {fan}\nnext = n\n"
      "match =\n  fan\u00a0‘(?P<fan>7)’\tstopped\n"};
  for (const auto& text : texts) {
    SCOPED_TRACE(text);
    const auto finding = only_finding(found_with(text, "fan '7' stopped\n"));
    EXPECT_EQ(format("{} {} {}", finding.kind, name_of(finding.severity), finding.summary()),
              "a.b fail Fan 7.");
    EXPECT_EQ(with_site_rules(text).value_or({}).warnings().size(), 0U);
  }
}

TEST(SiteRules, AHashInAPatternOrASentenceIsNoComment) {
  const std::string text =
      "[parts]\nkind = CPU #\\d\n[rule fan]\nkind = a.b\nmatch = %{kind} fan # (?P<fan>\\d)\n"
      "summary = Fan # {fan}\nnext = See #12.\nexample = CPU #1 fan # 2\n";
  const auto finding = only_finding(found_with(text, "CPU #1 fan 3\nCPU #1 fan # 7\n"));
  EXPECT_EQ(finding.summary() + finding.next, "Fan # 7.See #12.");
  EXPECT_EQ(with_site_rules(text).value_or({}).warnings().size(), 0U);
}

TEST(SiteRules, LikelyMistakesAreNamedAndCostNoRule) {
  const std::string start = "[rule r]\nsummary = s\nnext = n\nkind = a.b\n";
  const std::pair<std::string, std::string> cases[] = {
      {start + "match = disk broken  # why\n", "5: match: '#' starts no comment here"},
      {start + "match = disk\nkey = disk # why\n", "6: key: '#' starts no comment here"},
      {start + "match = \"disk broken\"\n", "5: match: a message must hold these quotes"},
      {start + "match = disk\n severity = fail\n", "5: match: `severity =` is read as part"},
      {start + "match = disk\nkind = a.b ; why\n", "6: kind: all of 'a.b ; why' is taken"},
      {"[kind port.linkdown]\nseverity = info\n", "1: no rule has the kind port.linkdown"}};
  for (const auto& [text, warning] : cases) {
    const auto warnings = with_site_rules(text).value_or({}).warnings();
    EXPECT_TRUE(warnings.size() == 1 && starts_with(warnings[0], "site.rules:" + warning))
        << text << join(warnings, "\n");
  }
}

TEST(SiteRules, ChangeOneSettingOfARuleOrAKind) {
  const auto findings = found_with(
      "[rule netdev-down]\nseverity = info\n[kind port.link_down]\nnext = Call the desk.\n",
      "mlx4_en: eth2: Link Down\n");
  EXPECT_EQ(only_finding(findings).severity, Severity::kInfo);
  EXPECT_EQ(only_finding(findings).next, "Call the desk.");
}

TEST(SiteRules, IgnoreOnlyWhatTheyMatch) {
  const auto findings = found_with("[rule spare]\nrole = ignore\nmatch = eth9: Link Down\n",
                                   "mlx4_en: eth9: Link Down\nmlx4_en: eth2: Link Down\n");
  EXPECT_EQ(values_of(only_finding(findings), "interface"), "interface=eth2");
}

TEST(SiteRules, MistakesNameTheirLine) {
  const std::string start = "[rule r]\nkind = a.b\nsummary = s\nnext = n\n";
  const std::pair<std::string, std::string> cases[] = {
      {"match = x\n", "1: expected [rule NAME] before"},
      {"\n[rul r]\n", "2: expected [rule NAME]"},
      {start, "1: rule r has no `match =`"},
      {start + "match disk\n", "5: expected NAME = VALUE"},
      {start + "match = disk (broken\n", "5: match: missing )"},
      {start + "match = disk %{nosuch}\n", "5: match: %{nosuch} is not defined"},
      {start + "match = one|two\n", "5: match: no plain text"},
      {start + "match = disk\nseverity = grave\n", "6: severity: expected info, warn or fail"},
      {start + "match = disk\nlines = many\n", "6: lines: expected 0 to 1000"},
      {start + "match = disk\ncolour = red\n", "6: colour: no such setting"},
      {start + "match = disk\nsame = unit\n", "6: same: no pattern of this rule captures unit"},
      {start + "match = disk\nexample = tape\n", "6: example: the rule does not match it"},
      {start + "match = disk\nclears = nosuch\n", "6: clears: there is no rule nosuch"},
      {start + "match = disk\n[rule r]\n", "6: rule r is already defined on line 1"},
      {"[parts]\na = %{a}\n" + start + "match = disk%{a}\n", "7: match: a part is defined by"}};
  for (const auto& [text, error] : cases) {
    const auto message = with_site_rules(text).error().message;
    EXPECT_TRUE(starts_with(message, "site.rules:" + error)) << text << message;
  }
}

TEST(Pattern, RequiredTextLeavesOutAllThatMayBeAbsent) {
  EXPECT_EQ(required_text(R"(ab(?:a long option)? cd\.e+f)"), " cd.e");
  EXPECT_EQ(required_text("colours? [a-z)]{2} %{name:x}"), "colour");
  EXPECT_EQ(required_text("left|right"), "");
  EXPECT_EQ(required_text("(?i)any case"), "");
}

TEST(KeyFilter, AgreesWithAPlainSearch) {
  std::mt19937 random(1);
  const auto random_text = [&](std::size_t length) {
    std::string text;
    while (text.size() < length) text += "ab\xff"[random() % (random() % 8 == 0 ? 3 : 2)];
    return text;
  };
  for (int round = 0; round < 100; ++round) {
    const std::string text = random_text(random() % 3000);
    KeyFilter filter;
    std::multiset<std::pair<std::size_t, std::size_t>> expected;
    for (std::size_t owner = 0; owner < 20; ++owner) {
      const std::size_t length = 3 + owner;
      const std::string key = text.size() > length && owner % 2 != 0
                                  ? text.substr(text.size() - length)
                                  : random_text(length);
      filter.add(key, owner);
      for (auto at = text.find(key); at != text.npos; at = text.find(key, at + 1)) {
        expected.emplace(at, owner);
      }
    }
    for (const auto& either : {filter, filter.tuned_to(text)}) {
      decltype(expected) found;
      for (const auto& hit : either.find(text)) found.emplace(hit.position, hit.owner);
      ASSERT_TRUE(found == expected) << "round " << round;
    }
  }
}

}  // namespace
}  // namespace stepmortem
