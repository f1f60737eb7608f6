#include <random>

#include "common/base/text.h"
#include "common/logs/input/log_scanner.h"
#include "tests/unit/logs/log_testing.h"

namespace stepmortem {
namespace {

constexpr std::string_view kMessages[] = {
    "ib0: multicast join failed for ff12:401b:ffff:0000:0000:0000:ffff:ffff, status -22",
    "mlx5_core 0000:3b:00.0: poll_health:739:(pid 0): device's health compromised - reached miss "
    "count",
    "Lustre: work-OST0001-osc-ffff9000: Connection to work-OST0001 (at 10.9.1.2@o2ib) was lost; in "
    "progress",
    "wrf[77]: segfault at 8 ip 00007f0000012345 sp 00007ffc0 error 4 in "
    "libm.so.6[7f0000010000+9000]",
    "solver: src/grid.c:212: refine: Assertion `depth == limit - 1' failed.",
    "NCCL WARN NET/IB : Got completion from peer 10.6.0.2<40000> with status=12 opcode=0 len=0 "
    "vendor err 129",
    "[E] VERBS RDMA rdma send error IBV_WC_RNR_RETRY_EXC_ERR to 10.7.0.9 (nsd3) on mlx5_1 port 2 "
    "fabnum 0 vendor_err 135",
    "mpirun noticed that process rank 6 with PID 9001 on node cn2 exited on signal 9 (Killed).",
    "LustreError: 51:0:(osc_page.c:44:osc_page_delete()) ASSERTION( page->count == 0 ) failed:",
    "LustreError: 51:0:(osc_page.c:44:osc_page_delete()) LBUG",
    "Call Trace:",
    " [<ffffffffc0a00010>] ? stale+0x1/0x20 [osc]",
    " [<ffffffffc0a00020>] osc_page_delete+0x48d/0x500 [osc]"};
constexpr std::size_t kFindingsInMessages = 9;
constexpr std::string_view kSyslog = "Mar  4 10:11:12 cn7 kernel: ";

std::string with_prefix(std::string_view prefix) {
  std::string log;
  for (const auto message : kMessages) log += format("{}{}\n", prefix, message);
  return log;
}

std::string replaced(std::string_view text, char from, std::string_view to) {
  std::string result;
  for (const char letter : text) result += letter == from ? to : std::string_view(&letter, 1);
  return result;
}

std::string everything_in(std::string_view log, std::size_t piece_size = 1 << 20) {
  return to_document(to_json(findings_in(log, piece_size)));
}

// Without what only the prefix says.
std::string substance_of(std::string_view log) {
  auto findings = findings_in(log);
  for (auto& finding : findings) {
    for (const char* name : {"first", "last", "hosts", "host_count", "from_tasks", "from_ranks"})
      finding.fields.erase(name);
  }
  return to_document(to_json(findings));
}

std::string wrapped(std::string_view log, std::size_t width, std::string_view quote) {
  std::string result;
  for (auto line : split(log, '\n')) {
    while (line.size() > width) {
      const auto blank = std::min(line.rfind(' ', width), line.find(' ', width));
      if (blank == line.npos) break;
      result += format("{}{}\n", quote, line.substr(0, blank));
      line.remove_prefix(blank + 1);
    }
    result += format("{}{}\n", quote, line);
  }
  return result;
}

TEST(Shapes, EveryPrefixGivesTheSameFindingsAndItsHostAndTime) {
  ASSERT_EQ(findings_in(with_prefix("")).size(), kFindingsInMessages);
  const std::pair<std::string_view, std::string_view> prefixes[] = {
      {kSyslog, "hosts=cn7 first=Mar 4 10:11:12"},
      {"[  812.000123] ", "hosts=- first=812.000123"},
      {"<3>[812.000123][ T51] ", "hosts=- first=812.000123"},
      {"kern  :err   : [812.000123] ", "hosts=- first=812.000123"},
      {"3,90,812000123,-;", "hosts=- first=812.000123"},
      {"[Tue Mar  4 10:11:12 2025] ", "hosts=- first=Tue Mar 4 10:11:12 2025"},
      {"[Mar 4 10:11] ", "hosts=- first=Mar 4 10:11"},
      {"[  +0.000047] ", "hosts=- first=-"},
      {"2025-03-04T10:11:12.5+01:00 cn7 kernel: [9.000001] ",
       "hosts=cn7 first=2025-03-04T10:11:12.5+01:00"},
      {"<3>1 2025-03-04T10:11:12Z cn7 kernel - - - ", "hosts=cn7 first=2025-03-04T10:11:12Z"},
      {"Mar  4 10:11:12 cn7 ERR kernel: ", "hosts=cn7 first=Mar 4 10:11:12"},
      {"мар 04 10:11:12 cn7 kernel: ", "hosts=cn7 first=мар 04 10:11:12"},
      {"Tue 2025-03-04 10:11:12 UTC cn7 kernel: ", "hosts=cn7 first=Tue 2025-03-04 10:11:12 UTC"},
      {"1741083072.000001 cn7 kernel: ", "hosts=cn7 first=1741083072.000001"},
      {"messages-1:Mar  4 10:11:12 cn7 kernel: ", "hosts=cn7 first=Mar 4 10:11:12"},
      {"Message from syslogd@cn7 at Mar  4 10:11:12 ...\n kernel:",
       "hosts=cn7 first=Mar 4 10:11:12"},
      {"2025-03-04 10:11:12 ", "hosts=- first=2025-03-04 10:11:12"},
      {"2025-03-04_10:11:12.786+0200: ", "hosts=- first=2025-03-04_10:11:12.786+0200"},
      {"Tue Mar  4 10:11:12.786 2025: ", "hosts=- first=Tue Mar 4 10:11:12.786 2025"},
      {"[2025-03-04T10:11:12.786] [15.0] ", "hosts=- first=2025-03-04T10:11:12.786"},
      {"cn7: ", "hosts=cn7 first=-"},
      {"head: [812.000123] ", "hosts=head first=812.000123"},
      {"  12: ", "hosts=- first=-"},
      {"[1,3]<stderr>:", "hosts=- first=-"},
      {"> > 247 [812.000123] ", "hosts=- first=812.000123"}};
  for (const auto& [prefix, origin] : prefixes) {
    SCOPED_TRACE(prefix);
    EXPECT_EQ(substance_of(with_prefix(prefix)), substance_of(with_prefix("")));
    EXPECT_EQ(values_of(findings_in(with_prefix(prefix)).at(0), "hosts first"), origin);
  }
}

TEST(Shapes, JournalJsonIsRead) {
  const auto finding = only_finding(
      R"({"_HOSTNAME":"cn7","MESSAGE":"a.out[7]: segfault at 0 ip 10 sp 20 error 4","PRIORITY":"6"})");
  EXPECT_EQ(values_of(finding, "hosts process"), "hosts=cn7 process=a.out");
}

TEST(Shapes, WrappingAtAnyWidthChangesNothing) {
  for (const std::string_view prefix : {kSyslog, std::string_view()}) {
    const std::string clean = with_prefix(prefix);
    for (std::size_t width = 40; width <= 110; ++width) {
      ASSERT_EQ(everything_in(wrapped(clean, width, width % 2 != 0 ? "> > " : "")),
                everything_in(clean))
          << "width " << width;
    }
  }
}

TEST(Shapes, ATerminalMayBreakAWord) {
  const std::string line = format("{:>55} {}", "[812.000123]", kMessages[0]);
  EXPECT_EQ(everything_in(line.substr(0, 80) + "\n" + line.substr(80)), everything_in(line));
}

TEST(Shapes, DamageChangesNothingHoweverTheBytesArrive) {
  const std::string clean = with_prefix(kSyslog);
  const std::string damaged[] = {replaced(clean, '\n', "\r\n"),
                                 replaced(clean, '\n', "\r"),
                                 replaced(clean, '\n', " "),
                                 replaced(clean, ' ', "\xc2\xa0"),
                                 replaced(clean, ' ', " \t"),
                                 replaced(clean, 'e', "\x1b[01;31m\x1b[Ke\x1b[m"),
                                 replaced(clean, '\n', std::string("\n\0\0\0", 4)),
                                 replaced(clean, '\n', "\n\xff\xc3 junk\n"),
                                 std::string(300000, '\0') + clean,
                                 "\xef\xbb\xbf" + clean};
  for (const auto& log : damaged) {
    for (const std::size_t piece_size : {std::size_t{3}, std::size_t{1} << 20}) {
      EXPECT_EQ(everything_in(log, piece_size), everything_in(clean)) << "case " << &log - damaged;
    }
  }
}

TEST(Shapes, SyslogsEscapedLineBreaksSeparateFrames) {
  const auto finding =
      only_finding(format("{}INFO: task dd:7 blocked for more than 120 seconds.#012Call Trace:#012 "
                          "a+0x1/0x2#012 b+0x3/0x4\n",
                          kSyslog));
  EXPECT_EQ(values_of(finding, "call_trace"), R"(call_trace=["a+0x1/0x2","b+0x3/0x4"])");
}

TEST(Shapes, ManyMessagesMayShareALine) {
  for (const std::string_view prefix : {kSyslog, std::string_view("[812.000123] ")}) {
    for (std::size_t gap = 200; gap < 300; gap += 3) {
      const auto line = format("{}{} {}\n", prefix, kMessages[0], std::string(gap, 'x'));
      EXPECT_EQ(everything_in(replaced(line + line, '\n', " ")), everything_in(line + line)) << gap;
    }
  }
  std::string bare;
  for (std::size_t count = 0; count < 300; ++count) {
    bare += format("a.out[{}]: segfault at 0 ip 10 sp 20 error 4 {} mlx4_en: eth{}: Link Down\n",
                   count, std::string(count % 50 * 20, 'x'), count % 3);
  }
  EXPECT_EQ(everything_in(replaced(bare, '\n', " ")), everything_in(bare));
}

TEST(Shapes, AnOverlongLineIsCutWithANotice) {
  std::size_t events = 0;
  LogScanner scanner(builtin_catalogue(), Writer::kAny, [&](LogEvent&&) { ++events; });
  scanner.feed(format("{} {} {}\n{}\n", kMessages[0], std::string(LogScanner::kMaxLineBytes, 'x'),
                      kMessages[1], kMessages[2]));
  scanner.finish();
  EXPECT_EQ(events, 2U);
  EXPECT_EQ(scanner.notice(), "1 line cut at the limit of 256 KiB");
}

// Beyond the start of a log, lines far from a key are skipped.
TEST(Properties, QuietLinesAndPieceSizesChangeNothing) {
  const std::string start = quiet_lines(LogScanner::kFullReadingBytes);
  for (unsigned seed = 0; seed < 25; ++seed) {
    std::mt19937 random(seed);
    std::string notable;
    std::string padded = start;
    for (int event = 0; event < 12; ++event) {
      const auto first = random() % kFindingsInMessages;
      const auto end = first + 1 == kFindingsInMessages ? std::size(kMessages) : first + 1;
      std::string lines;
      for (auto index = first; index < end; ++index) {
        lines += format("Mar  4 10:11:{} cn{} kernel: {}\n", 10 + event, event, kMessages[index]);
      }
      notable += lines;
      padded += lines + quiet_lines(random() % 30000);
    }
    ASSERT_EQ(everything_in(padded, 1000 + random() % 70000), everything_in(notable))
        << "seed " << seed;
  }
}

TEST(Properties, OtherHostsLinesWithinAnEventChangeNothing) {
  const std::string start = quiet_lines(LogScanner::kFullReadingBytes);
  const std::string clean = with_prefix(kSyslog);
  for (unsigned seed = 0; seed < 10; ++seed) {
    std::mt19937 random(seed);
    std::string mixed = start;
    for (const auto line : split(clean, '\n')) {
      mixed += format("{}\n{}", line, quiet_lines(random() % 400));
    }
    ASSERT_EQ(everything_in(mixed), everything_in(clean)) << "seed " << seed;
  }
}

TEST(Properties, MangledLogsGiveWellFormedFindings) {
  const std::string clean = with_prefix(kSyslog);
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    std::string log = clean;
    for (int edit = 0; edit < 12; ++edit) {
      const std::string piece = random() % 2 != 0
                                    ? clean.substr(random() % clean.size(), random() % 60)
                                    : std::string(1, static_cast<char>(random()));
      log.replace(random() % log.size(), random() % 8, piece);
    }
    ASSERT_EQ(everything_in(log, 1 + random() % 200), everything_in(log)) << "seed " << seed;
    for (const auto& finding : findings_in(log)) {
      ASSERT_TRUE(finding.count > 0 && !finding.summary().empty() && !finding.next.empty())
          << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace stepmortem
