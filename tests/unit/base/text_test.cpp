#include <random>

#include "common/base/hostlist.h"
#include "tests/support/matchers.h"

namespace stepmortem::test {
namespace {

TEST(Printable, LeavesNothingThatDrivesATerminal) {
  EXPECT_EQ(printable("gr\xc3\xbc\xc3\x9f"), "gr\xc3\xbc\xc3\x9f");
  for (const char* hostile : {"\x1b[2J", "a\nb", "\r", "\x7f", "\xc2\x9b", "\xff", "\xc3"}) {
    EXPECT_THAT(printable(hostile), testing::MatchesRegex("[ -~]+"));
  }
}

TEST(ParseInteger, TakesOnlyAWholeNumberThatFits) {
  EXPECT_EQ(parse_integer<int>("0x1f", 16), 31);
  for (const char* bad : {"", " 1", "1 ", "1.0", "256", "-1"}) {
    EXPECT_EQ(parse_integer<std::uint8_t>(bad), std::nullopt) << bad;
  }
}

TEST(Hostlist, FollowsSlurmsNotation) {
  const auto holds = [](const char* host) {
    return *hostlist_contains("login1,rack[1-2]gpu[01-64,70]", host);
  };
  for (const char* host : {"login1", "rack1gpu01", "rack2gpu70"}) EXPECT_TRUE(holds(host)) << host;
  for (const char* host : {"login", "login10", "rack3gpu01", "rack1gpu1", "rack1gpu65"}) {
    EXPECT_FALSE(holds(host)) << host;
  }
  for (const char* bad : {"n[1-", "n[2-1]", "n[a]"})
    EXPECT_FALSE(hostlist_contains(bad, "n1")) << bad;
  EXPECT_EQ(compress_hostlist({"n1", "n2", "n4", "n10", "login"}), "login,n[1-2,4,10]");
}

TEST(Hostlist, ACompressedListNamesExactlyItsHosts) {
  Texts all;
  for (int number = 0; number < 120; ++number) {
    for (const auto& host : {format("n{}", number), format("n{:03}", number),
                             format("r{}n{}", number / 10, number % 10)}) {
      all.push_back(host);
    }
  }
  std::mt19937 random(1);
  for (int round = 0; round < 20; ++round) {
    std::set<std::string> chosen;
    for (const auto& host : all) {
      if (random() % 3 == 0) chosen.insert(host);
    }
    const auto list = compress_hostlist(chosen);
    for (const auto& host : all) {
      ASSERT_EQ(*hostlist_contains(list, host), chosen.count(host) > 0) << host << " " << list;
    }
  }
}

}  // namespace
}  // namespace stepmortem::test
