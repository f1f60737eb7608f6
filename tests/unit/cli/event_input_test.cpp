// Events as they reach `show` and `bundle` from people and from other programs.
#include <random>

#include "cli/output/summary_json.h"
#include "cli/sources/job_source.h"
#include "tests/support/made_up_job.h"
#include "tests/support/matchers.h"
#include "tests/support/shell.h"

namespace stepmortem::test {
namespace {

class EventInput : public testing::Test {
 protected:
  EventInput() {
    for (int node = 1; node <= 3; ++node) {
      job.start(node, 3, "l\u00f6ser\U0001f680");
      job.snapshot(node, 0, "start");
      job.crash(node, 5, 11, {"solve", "main"});
      job.snapshot(node, 5, "end", true, node);
    }
    files.write("events", job.text());
  }
  Ran run(const std::string& command) { return shell(format("cd {}; {}", files.path(), command)); }

  Scratch files;
  MadeUpJob job;
};

TEST_F(EventInput, MeansTheSameInAnyCompressionAndEncoding) {
  const auto expected = must(run("stepmortem show --json - < events"));
  for (const char* change :
       {"gzip", "xz", "lzma", "gzip; head -c 999 /dev/zero", R"(tr '\n' '\r')",
        "split -dl 9 --filter='mkdir -p $FILE; cat > $FILE/events.jsonl'; tar -c x0?",
        "iconv -f UTF-8 -t UTF-16", "iconv -f UTF-8 -t UTF-32", "iconv -f UTF-8 -t UTF-16BE",
        R"(sed 's/$/\r/' | iconv -f UTF-8 -t UTF-16 | gzip)", "split -l 7 --filter=gzip",
        "iconv -f UTF-8 -t UTF-16 | dd bs=3 status=none",
        "stepmortem bundle - -o b.tar.gz > /dev/null; cat b.tar.gz"}) {
    const auto changed = format("{{ cat events | {}; }}", change);
    EXPECT_EQ(trim(run(changed + " | stepmortem show --json -").out), expected) << change;
    EXPECT_EQ(trim(run(changed + " > saved; stepmortem show --json saved").out), expected)
        << change;
  }
}

TEST_F(EventInput, WithoutEventsIsRefusedWithTheCause) {
  std::string noise(4000, '\0');
  std::generate(noise.begin(), noise.end(), std::mt19937(1));
  files.write("noise", noise);
  for (const auto& [input, cause] :
       {std::pair("true", "it is empty"),
        {"cat noise", "neither text nor in a known compression"},
        {"gzip < events | head -c -100", "cannot read all of standard input"},
        {"{ gzip < events; cat events; }", "other data follows its compressed part"},
        {"tar -c noise", "is not a bundle"},
        {"sed 's/,/,\\n/g' events", "`stepmortem export` prints"}}) {
    const Ran ran = run(format("{} | stepmortem show -", input));
    EXPECT_EQ(ran.status, 1) << input;
    EXPECT_THAT(ran.err, HasSubstr(cause));
  }
}

TEST_F(EventInput, ABundleHasEachEventOfItsJobOnceAndInOrder) {
  MadeUpJob earlier;
  earlier.start_us -= std::chrono::microseconds(30 * 24h).count();
  earlier.start(1, 1);
  earlier.exit(1, 5, 0);
  files.write("earlier", earlier.text());
  must(run("mkdir tmp; tac events earlier events | TMPDIR=tmp stepmortem bundle - -o b.tar.gz"));
  const auto bundled = must(run("tar -xzOf b.tar.gz stepmortem-42/events.jsonl"));
  std::vector<Duration> times;
  for (const auto line : split(bundled, '\n')) times.push_back(parse_event(line)->time);
  EXPECT_THAT(split(bundled, '\n'), testing::UnorderedElementsAreArray(job.lines));
  EXPECT_TRUE(std::is_sorted(times.begin(), times.end()));
  EXPECT_EQ(must(run("ls -A tmp")), "");
}

TEST_F(EventInput, DamageStaysInTheBundleAndDoesNotDependOnAFilesName) {
  const Json last = parse_object(job.lines.back());
  job.lines.pop_back();
  job.add(3, 5, "fabric", {{"at", "end"}, {"more", true}, {"fabric", last.at("fabric")}});
  files.write("e.jsonl", job.text());
  files.write("torn", job.text() + R"({"format":1,"type":"log","no)");
  const auto blame = [&](const std::string& command) {
    return run(command + " --json").json().at("verdict").at("blame");
  };
  EXPECT_EQ(blame("stepmortem show e.jsonl"), "application");
  EXPECT_EQ(blame("stepmortem show torn"), "unknown");
  EXPECT_EQ(blame("stepmortem bundle torn -o b.tar.gz > /dev/null; stepmortem show b.tar.gz"),
            "unknown");
}

TEST_F(EventInput, ABundleIsNotWrittenInPartWhenTemporaryFilesFail) {
  EXPECT_THAT(run("TMPDIR=absent stepmortem bundle events").err, HasSubstr("in absent (TMPDIR)"));
  const Ran full = run("trap '' XFSZ; ulimit -f 4; stepmortem bundle events");
  EXPECT_EQ(full.status, 1);
  EXPECT_THAT(full.err, HasSubstr("cannot write a temporary file"));
  EXPECT_EQ(must(run("ls")), "events");
}

TEST_F(EventInput, ASummaryWrittenNodeByNodeIsTheWholeDocument) {
  for (const auto& path :
       {files.path("events"),
        files.write("real", must(shell("cat " + source("tests/fixtures/spool-1/jobs/1/*"))))}) {
    const auto summary = load_summary({}, {path});
    ASSERT_TRUE(summary) << summary.error().message;
    std::string written;
    write_summary_json(*summary, [&](std::string_view text) { written += text; });
    EXPECT_EQ(written, to_document(Json::parse(written)));
  }
}

}  // namespace
}  // namespace stepmortem::test
