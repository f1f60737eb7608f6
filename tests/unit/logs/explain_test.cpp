#include <archive.h>
#include <archive_entry.h>
#include <sys/wait.h>

#include <random>

#include "cli/commands/explain/crash_site.h"
#include "common/base/child.h"
#include "common/base/text.h"
#include "tests/unit/logs/log_testing.h"

namespace stepmortem {
namespace {

constexpr Duration kPatience = std::chrono::seconds(60);
constexpr std::string_view kLinkDown = "Mar  4 10:11:12 cn7 kernel: mlx4_en: eth2: Link Down\n";

struct Outcome {
  int status = -1;
  std::string output;
};

Outcome run_shell(const std::string& command) {
  Child child(program_task("sh", kPatience,
                           {"/bin/sh", "-c", "(" + command + "\n); printf %03d $?"},
                           {"PATH=/usr/bin:/bin"}));
  if (!child.wait()) return {};
  const std::size_t length = child.output().size() - 3;
  return {std::stoi(child.output().substr(length)), child.output().substr(0, length)};
}

Outcome explain(const ScratchTree& tree, const std::string& arguments) {
  tree.append("/stepmortem.conf", "");
  return run_shell(format("cd '{}' && STEPMORTEM_CONF=$PWD/stepmortem.conf '{}' explain {}",
                          tree.root(), STEPMORTEM_PROGRAM, arguments));
}

using Members = std::vector<std::pair<std::string, std::string>>;

std::string packed_as(int format, int filter, const Members& members) {
  std::string buffer(std::size_t{2} << 20, '\0');
  std::size_t used = 0;
  archive* writer = archive_write_new();
  archive_write_add_filter(writer, filter);
  archive_write_set_format(writer, format);
  archive_write_open_memory(writer, buffer.data(), buffer.size(), &used);
  for (const auto& [name, text] : members) {
    archive_entry* entry = archive_entry_new();
    archive_entry_set_filetype(entry, ends_with(name, "/") ? AE_IFDIR : AE_IFREG);
    archive_entry_set_pathname(entry, name.c_str());
    archive_entry_set_size(entry, static_cast<la_int64_t>(text.size()));
    archive_write_header(writer, entry);
    archive_write_data(writer, text.data(), text.size());
    archive_entry_free(entry);
  }
  archive_write_free(writer);
  return buffer.substr(0, used);
}

std::string compressed(std::string_view text, int filter) {
  return packed_as(ARCHIVE_FORMAT_RAW, filter, {{"log", std::string(text)}});
}

std::string tar_of(const Members& members) {
  return packed_as(ARCHIVE_FORMAT_TAR, ARCHIVE_FILTER_NONE, members);
}

std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  std::generate(bytes.begin(), bytes.end(), std::mt19937(1));
  return bytes;
}

TEST(Explain, PrintsWhatWhereWhenAndTheNextStep) {
  const ScratchTree tree;
  tree.write("/log", kLinkDown);
  const auto outcome = explain(tree, "log");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(starts_with(outcome.output,
                          "warn  port.link_down (node): The link went down on eth2.\n"
                          "      Seen: once on cn7, at Mar 4 10:11:12\n"
                          "      Log:  mlx4_en: eth2: Link Down\n      Next: "))
      << outcome.output;
}

TEST(Explain, SaysSoWhenNothingIsFound) {
  const ScratchTree tree;
  tree.write("/quiet", quiet_lines(100));
  EXPECT_EQ(explain(tree, "quiet").output, "No known fault was found.\n");
  EXPECT_EQ(to_line(parse_object(explain(tree, "--json quiet").output)),
            R"({"findings":[],"format":1,"notices":[]})");
}

TEST(Explain, NeverCallsInputCleanThatHeldNoLog) {
  const ScratchTree tree;
  const std::pair<std::string, const char*> cases[] = {
      {"", "in is empty"},
      {"\xef\xbb\xbf\r\n", "in is empty"},
      {std::string(5000, '\0'), "in is empty"},
      {compressed("", ARCHIVE_FILTER_GZIP), "in is empty"},
      {tar_of({{"log/", ""}, {"log/messages", ""}}), "in is empty"},
      {random_bytes(200), "cannot read in: it is neither text"},
      {compressed(random_bytes(600000), ARCHIVE_FILTER_GZIP), "cannot read in: it is neither text"},
      {tar_of({{"a.7z", random_bytes(2000)}}), "cannot read in:a.7z: it is neither text"},
      {tar_of({{"system.journal", "LPKSHHRH"}}), "in:system.journal: it is a binary journal"}};
  for (const auto& [content, cause] : cases) {
    tree.write("/in", content);
    const auto outcome = explain(tree, "in");
    EXPECT_EQ(outcome.status, 1) << cause;
    EXPECT_TRUE(contains(outcome.output, cause) && !contains(outcome.output, "No known fault"))
        << cause << " is not all of " << outcome.output;
  }
}

TEST(Explain, AnEmptyLogAmongOthersIsOnlyNamed) {
  const ScratchTree tree;
  tree.write("/messages", "");
  tree.write("/messages.1", quiet_lines(100));
  const auto outcome = explain(tree, "messages messages.1");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.output, "stepmortem: messages is empty\nNo known fault was found.\n");
}

TEST(Explain, ReadsALogBehindNulsOrNoise) {
  const ScratchTree tree;
  for (const auto& start : {std::string(20000, '\0'), random_bytes(20000) + '\n'}) {
    const std::string log = start + std::string(kLinkDown);
    for (const auto& content : {log, compressed(log, ARCHIVE_FILTER_GZIP)}) {
      tree.write("/log", content);
      const auto outcome = explain(tree, "log");
      EXPECT_EQ(outcome.status, 0);
      EXPECT_TRUE(contains(outcome.output, "once on cn7")) << outcome.output;
    }
  }
}

TEST(Explain, ReadsPastAHoleAtTheStart) {
  const ScratchTree tree;
  for (const std::size_t hole : {3U, 1000U, 300001U}) {
    tree.write("/log", std::string(hole, '\0').append(kLinkDown));
    EXPECT_TRUE(contains(explain(tree, "log").output, "port.link_down")) << hole;
  }
}

TEST(Explain, ReadsUtf16) {
  const ScratchTree tree;
  tree.write("/log", quiet_lines(300000) + "Kernel panic - not syncing: \u00e9\U0001f680\r\n");
  const std::string expected = explain(tree, "--json log").output;
  ASSERT_TRUE(contains(expected, "kernel.panic")) << expected;
  for (const char* encoding : {"UTF-16", "UTF-16LE", "UTF-16BE"}) {
    run_shell(format("cd '{}'; iconv -f UTF-8 -t {} log > wide", tree.root(), encoding));
    EXPECT_EQ(explain(tree, "--json wide").output, expected) << encoding;
  }
  // Half a surrogate pair costs only itself.
  run_shell(format(R"(cd '{}'; printf '\376\377\334\000' | cat - wide > torn)", tree.root()));
  EXPECT_EQ(explain(tree, "--json torn").output, expected);
}

// CHANGELOG.md and docs/logs.md give this command.
TEST(Explain, ReadsQuotedPrintableMailOnceItIsDecoded) {
  const ScratchTree tree;
  tree.write("/plain",
             "ib0: multicast join failed for ff12:401b:ffff:0000:0000:0000:ffff:ffff, status -22\n"
             "NCCL WARN NET/IB : Got completion from peer 10.6.0.2<40000> with status=12 opcode=0 "
             "len=0 vendor err 129\n");
  tree.write("/mail.txt",
             "ib0: multicast join failed for ff12:401b:ffff:0000:0000:0000:ffff:ffff, sta=\n"
             "tus=C2=A0-22\n"
             "NCCL WARN NET/IB : Got completion from peer 10.6.0.2<40000> with status=3D1=\n"
             "2 opcode=3D0 len=3D0 vendor err 129\n");
  ASSERT_EQ(
      run_shell(format("cd '{}' && python3 -m quopri -d mail.txt > decoded", tree.root())).status,
      0);
  const auto decoded = explain(tree, "--json - < decoded").output;
  EXPECT_EQ(decoded, explain(tree, "--json plain").output);
  EXPECT_TRUE(contains(decoded, "ipoib.join_failed") && contains(decoded, "IBV_WC_RETRY_EXC_ERR"))
      << decoded;
}

TEST(Explain, ReadsEachLogOfAnArchive) {
  const ScratchTree tree;
  const std::string log(kLinkDown);
  const Members members = {{"log/", ""},
                           {"log/empty", ""},
                           {"log/m", "no line break at the end"},
                           {"log/m.1.gz", compressed(log, ARCHIVE_FILTER_GZIP)},
                           {"cn8.tar", tar_of({{"m.xz", compressed(log, ARCHIVE_FILTER_XZ)}})}};
  for (const auto& content : {tar_of(members), compressed(tar_of(members), ARCHIVE_FILTER_GZIP),
                              packed_as(ARCHIVE_FORMAT_ZIP, ARCHIVE_FILTER_NONE, members)}) {
    tree.write("/in", content);
    const auto outcome = explain(tree, "in");
    EXPECT_EQ(outcome.status, 0);
    EXPECT_TRUE(contains(outcome.output,
                         "2 times on cn7, at Mar 4 10:11:12, in in:cn8.tar:m.xz, in:log/m.1.gz\n"))
        << outcome.output;
  }
}

TEST(Explain, NamesWhatItCannotReadOfAnArchive) {
  const ScratchTree tree;
  std::string nested(kLinkDown);
  for (int depth = 0; depth < 6; ++depth) nested = tar_of({{"t", nested}});
  const std::string whole =
      tar_of({{"deep", nested}, {"log", std::string(kLinkDown)}, {"last", quiet_lines(90000)}});
  tree.write("/in", whole.substr(0, whole.size() - 40000));
  const auto outcome = explain(tree, "in");
  EXPECT_EQ(outcome.status, 1);
  for (const char* part : {"in too many archives", "cannot read all of in", ", in in:log\n"})
    EXPECT_TRUE(contains(outcome.output, part)) << part << " is not in " << outcome.output;
}

TEST(Explain, ReadsCompressedFilesAndStandardInput) {
  const ScratchTree tree;
  const std::string log = quiet_lines(600000).append(kLinkDown);
  tree.write("/log", log);
  const std::string expected = explain(tree, "--json log").output;
  ASSERT_TRUE(contains(expected, "port.link_down")) << expected;
  for (const int filter : {ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_XZ, ARCHIVE_FILTER_ZSTD,
                           ARCHIVE_FILTER_LZMA, ARCHIVE_FILTER_LZIP, ARCHIVE_FILTER_COMPRESS}) {
    tree.write("/packed", compressed(log, filter));
    EXPECT_EQ(explain(tree, "--json packed").output, expected);
    EXPECT_EQ(explain(tree, "--json - < packed").output, expected);
  }
}

TEST(Explain, NamesUnreadableFilesAndReadsTheRest) {
  const ScratchTree tree;
  const std::string packed = compressed(quiet_lines(600000), ARCHIVE_FILTER_GZIP);
  tree.write("/short.gz", packed.substr(0, packed.size() / 2));
  tree.write("/dir/system.journal", "LPKSHHRH and so on");
  tree.write("/log", kLinkDown);
  const auto outcome = explain(tree, "absent dir dir/system.journal short.gz log");
  EXPECT_EQ(outcome.status, 1);
  for (const char* part : {"absent: No such file", "dir: Is a directory", "binary journal",
                           "cannot read all of short.gz", "port.link_down", ", in log\n"}) {
    EXPECT_TRUE(contains(outcome.output, part)) << part << " is not in " << outcome.output;
  }
}

TEST(Explain, TakesRulesFromTheConfigurationOrTheOption) {
  const ScratchTree tree;
  tree.write("/log", kLinkDown);
  tree.write("/stepmortem.conf",
             "RulesFile=" + tree.write("/site", "[rule netdev-down]\nrole = ignore\n"));
  EXPECT_EQ(explain(tree, "log").output, "No known fault was found.\n");
  tree.write("/odd", "[kind port.linkdown]\nseverity = info\n");
  EXPECT_TRUE(starts_with(explain(tree, "--rules odd log").output, "stepmortem: odd:1: no rule"));
  tree.write("/bad", "[rule netdev-down]\nseverity = dire\n");
  const auto outcome = explain(tree, "--rules bad log");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_TRUE(contains(outcome.output, "bad:2: severity")) << outcome.output;
}

TEST(Explain, EscapesWhatCouldDriveATerminal) {
  const ScratchTree tree;
  tree.write("/log",
             "Kernel panic - not syncing: \xc2\x9b"
             "2J\xff\n");
  EXPECT_TRUE(contains(explain(tree, "log").output, "panic: \\xc2\\x9b2J\\xff."));
}

// The old line, the new line and the code line of a crash in the fixture of that layout.
std::vector<std::string> crash_lines(std::string_view layout) {
  const auto printed = run_shell(format("'{0}/crash_{1}' crash_{1}", CRASH_FIXTURES, layout));
  const auto lines = split(printed.output, '\n');
  return {lines.begin(), lines.end()};
}

Finding named_crash(const std::string& log, const std::string& tree = CRASH_FIXTURES) {
  auto findings = findings_in(log);
  name_crash_sites(findings, {tree, {}}, Deadline::after(kPatience));
  return only_finding(findings);
}

TEST(CrashSite, IsNamedInEveryLayoutAndFormat) {
  for (const auto layout : words(CRASH_LAYOUTS)) {
    SCOPED_TRACE(layout);
    const auto lines = crash_lines(layout);
    ASSERT_EQ(lines.size(), 3U);
    for (const auto& line : {lines[0], lines[1]}) {
      const auto unsure = named_crash(line);
      EXPECT_EQ(values_of(unsure, "function line symbols"),
                "function=crash_here line=5 symbols=unverified");
      EXPECT_TRUE(contains(unsure.summary(), "is the build that crashed: its layout fits, but"));
      EXPECT_EQ(values_of(named_crash(line + "\n" + lines[2]), "function symbols"),
                "function=crash_here symbols=verified");
    }
  }
}

TEST(CrashSite, AnotherBuildIsNotNamed) {
  auto lines = crash_lines("separate");
  ASSERT_EQ(lines.size(), 3U);
  lines[2][7] = lines[2][7] == '0' ? '1' : '0';
  EXPECT_EQ(values_of(named_crash(lines[0] + "\n" + lines[2]), "function symbols"),
            "function=- symbols=different");
  lines[0].insert(lines[0].find('+') + 1, "7");
  EXPECT_TRUE(
      ends_with(named_crash(lines[0]).summary(), "crash_separate is not the build that crashed."));
}

TEST(CrashSite, AMissingModuleIsStated) {
  const ScratchTree tree;
  tree.write("/lib/crash_separate", "not ELF");
  EXPECT_TRUE(contains(named_crash(crash_lines("separate").at(0), tree.root()).summary(),
                       "There is no ELF file crash_separate under"));
}

TEST(CrashSite, TheCommandSearchesBelowTheDirectoryGiven) {
  const ScratchTree tree;
  tree.write("/log", crash_lines("separate").at(1));
  tree.write("/symbols/usr/bin/crash_separate",
             read_file(CRASH_FIXTURES "/crash_separate", 1 << 24).value_or(""));
  EXPECT_TRUE(contains(explain(tree, "--symbols symbols log").output, "That is crash_here ("));
  EXPECT_EQ(explain(tree, "--symbols nowhere log").status, 2);
}

TEST(Explain, QuotesWhatNoRuleKnowsWhereverItStands) {
  const ScratchTree tree;
  const std::string quiet = quiet_lines(1 << 20),
                    line = "the mesher gave up: cannot close cell 9\n";
  const std::vector<std::string> logs{line, line + quiet, quiet + line + quiet, quiet + line};
  for (const auto& log : logs) {
    tree.write("/log", log);
    const auto output = explain(tree, "log").output;
    EXPECT_TRUE(contains(output, trim(line)) && !contains(output, "No known fault")) << output;
  }
  tree.write("/log", quiet + "step 9: L2 error: 1.5e-9, 0 failed\n");
  EXPECT_EQ(explain(tree, "log").output, "No known fault was found.\n");
}

TEST(Explain, GivesAWrapperTheBlameOfItsCause) {
  const ScratchTree tree;
  const auto abort_after = [&](const std::string& error) {
    tree.write("/log",
               error + "\nMPI_ABORT was invoked on rank 1 in communicator MPI_COMM_WORLD\n");
    const auto output = explain(tree, "log").output;
    const auto start = output.find("mpi.abort");
    return output.substr(start, output.find(':', start) - start);
  };
  EXPECT_EQ(abort_after("step 9"), "mpi.abort (application)");
  EXPECT_EQ(abort_after("ERROR: the mesh is not closed"), "mpi.abort (application)");
  EXPECT_EQ(abort_after("writer: HDF error"), "mpi.abort (unknown)");
  EXPECT_EQ(abort_after("write: No space left on device"), "mpi.abort (storage)");
}

}  // namespace
}  // namespace stepmortem
