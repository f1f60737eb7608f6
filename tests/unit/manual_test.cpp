// Keeps the manual in step with the code, in both directions.
#include <set>

#include "cli/verdict/rules.h"
#include "common/config/keys.h"
#include "tests/support/matchers.h"
#include "tests/support/shell.h"

namespace stepmortem::test {
namespace {

using Names = std::set<std::string>;

Names as_names(const std::vector<std::string_view>& texts) {
  Names names;
  for (const auto text : texts) names.emplace(text);
  return names;
}

Names names_from(const std::string& command) {
  const auto text = must(shell(format("cd {}; {}", source(""), command)));
  const auto found = words(text);
  EXPECT_THAT(found, Not(IsEmpty())) << command;
  return as_names(found);
}

Names in_first_column(const char* page, const char* pattern) {
  return names_from(
      format("grep '^|' docs/{} | cut -d '|' -f 2 | grep -oE '`{}`' | tr -d '`'", page, pattern));
}

TEST(Manual, HasEveryKey) {
  const Names keys = as_names(config_key_names());
  Names documented = in_first_column("configuration.md", "[A-Za-z]+");
  documented.insert({"Include", "NodeName"});  // In the text.
  EXPECT_EQ(documented, keys);
  EXPECT_THAT(names_from(R"(sed -E 's/\\(f[BR]|&)|,//g' )" + built("docs/man/stepmortem.conf.5")),
              testing::IsSupersetOf(keys));
}

TEST(Manual, HasEveryOption) {
  constexpr const char* kOptions = " | grep -oE -- '--[a-z-]+'";
  const Names options =
      names_from(std::string("{ for command in '' $(stepmortem --help | awk '/^  [a-z]/ { print $1 "
                             "}'); do stepmortem $command --help; done; "
                             "stepmortem-health --help; stepmortem-recorder --help; }") +
                 kOptions);
  EXPECT_EQ(
      names_from(std::string("grep -v -e --stepmortem -e systemctl -e '^|---' docs/commands.md") +
                 kOptions),
      options);
  EXPECT_EQ(names_from(format(R"(cat {} | sed 's/\\-/-/g' | grep -v systemctl{})",
                              built("docs/man/*.[18]"), kOptions)),
            options);
}

TEST(Manual, LinksOnlyToPagesAndHeadingsThatExist) {
  EXPECT_EQ(must(shell(format("cd {}; ", source("")) +
                       R"x(for page in README.md CHANGELOG.md docs/*.md; do
      grep -oE '\]\([^)]+\)' $page | tr -d '])(' | grep -v ^http | while IFS='#' read -r file heading; do
        target=$([ "$file" ] && echo ${page%${page##*/}}$file || echo $page)
        [ -e $target ] && { [ ! "$heading" ] ||
          sed -nE 's/^#+ //p' $target | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9\n-' | grep -qx -- "$heading"; } ||
          echo "$page: $file#$heading"
      done; done; true)x")),
            "");
}

TEST(Manual, HasEveryKindAndSoHasTheTable) {
  Names kinds;
  for (const Kind& kind : all_kinds()) kinds.emplace(kind.name);
  EXPECT_EQ(in_first_column("findings.md", "[a-z]+[.][a-z_]+"), kinds);
  EXPECT_EQ(
      names_from(
          R"x(sed -n 's/.* = "\(.*\)";/\1/p' common/findings/kinds.h; sed -n 's/^kind = //p' common/logs/rules/*)x"),
      kinds);
}

// With a tie, the order of the findings would decide between two kinds.
TEST(Kinds, ThatCanBeTheCauseHaveAPrecedenceOfTheirOwn) {
  std::set<int> seen = {Kind().precedence};
  for (const Kind& kind : all_kinds()) {
    if (has(std::array{Role::kContext, Role::kSymptom, Role::kVictim}, kind.role)) continue;
    EXPECT_TRUE(seen.insert(kind.precedence).second) << kind.name;
  }
}

TEST(Manual, HasTheRulesOfTheVerdictInTheirOrder) {
  EXPECT_EQ(must(shell(R"(sed -n 's/^| `\([a-z-]*\)` |.*/\1/p' )" + source("docs/verdicts.md"))),
            format("{}", fmt::join(verdict_rule_names(), "\n")));
}

TEST(Manual, HasEveryTypeOfEvent) {
  EXPECT_THAT(in_first_column("events.md", "[a-z._]+"),
              testing::IsSupersetOf(
                  names_from(R"x(sed -n 's/.*kType = "\(.*\)";/\1/p' common/events/*_events.h)x")));
}

}  // namespace
}  // namespace stepmortem::test
