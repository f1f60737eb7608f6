// The screens of `list` and `top`, on made-up records.
#include "cli/output/table.h"
#include "common/base/clock.h"
#include "tests/support/fake_sacct.h"
#include "tests/support/made_up_job.h"
#include "tests/support/matchers.h"
#include "tests/support/shell.h"

namespace stepmortem::test {
namespace {

TEST(FitToWidth, CutsAtWholeCharactersAfterEscaping) {
  EXPECT_EQ(fit_to_width("größer", 6), "größer");
  EXPECT_EQ(fit_to_width("größere", 6), "grö...");
  EXPECT_EQ(fit_to_width("計算の仕事", 10), "計算の仕事");
  EXPECT_EQ(fit_to_width("計算の仕事", 8), "計算...");
  EXPECT_EQ(fit_to_width("e\u0301e\u0301", 2), "e\u0301e\u0301");
  EXPECT_EQ(fit_to_width("\x1b[31mred", 8), "\\x1b[...");
  EXPECT_EQ(fit_to_width("long", 2), "..");
}

class DeskScreens : public testing::Test {
 protected:
  DeskScreens() {
    files.write("conf",
                format("SpoolDir={0}/spool\nRunDir={0}/run\nSlurmBinDir={0}\n", files.path()));
  }
  Ran run(const std::string& command) {
    return shell(
        format("unset COLUMNS; export NO_COLOR=1 TZ=UTC SLURMD_NODENAME=cn1 STEPMORTEM_CONF={}; {}",
               files.path("conf"), command));
  }
  // Returns the lines, with single blanks between their words.
  Texts rows(const std::string& command) {
    const auto text = must(run(command + " | tr -s ' ' | sed 's/^ //'"));
    return transformed(split(text, '\n'), [](std::string_view row) { return std::string(row); });
  }

  void add_job(std::uint32_t id, int status, Json start, int node = 1) {
    MadeUpJob job;
    job.job = id;
    start.emplace("uid", 0);
    start.emplace("job_name", "solve");
    job.add(node, 0, "step.start", start);
    job.exit(node, 5, status << 8);
    files.write(format("spool/jobs/{}/0.all.jsonl", id), job.text());
  }
  void add_task(int task, int status) {
    add_job(static_cast<std::uint32_t>(100 + task), status,
            {{"array_job", 42}, {"array_task", task}}, 1 + task % 2);
  }

  Scratch files;
};

TEST_F(DeskScreens, ListNamesTheUserTheJobAndItsState) {
  add_job(1, 1, Json::object());
  add_job(2, 1, {{"user", "forged"}});
  add_job(3, 1, {{"uid", 654321}, {"user", "ann"}});
  add_job(4, 1, {{"uid", 654322}, {"job_name", "a\x1b[2J"}});
  EXPECT_THAT(
      rows("stepmortem list"),
      ElementsAre("JOB LAST SEEN USER NAME STATE BLAME SUMMARY",
                  StartsWith("1 2026-03-02T14:00:05 root solve FAILED "), HasSubstr(" root solve "),
                  HasSubstr(" ann solve "), HasSubstr(" 654322 a\\x1b[2J ")));
  EXPECT_EQ(run("stepmortem list --json").json().at("jobs").at(0).at("user"), "root");
}

TEST_F(DeskScreens, AnArrayHasOneRowForEachCauseAndJsonOneEntryForEachTask) {
  for (int task = 0; task < 7; ++task) add_task(task, task == 4 ? 2 : 1);
  add_job(200, 1, Json::object());
  add_job(201, 1, Json::object());
  EXPECT_THAT(
      rows("stepmortem list"),
      ElementsAre(StartsWith("JOB"), AllOf(StartsWith("42_[0-3,5-6] "), HasSubstr("status 1")),
                  AllOf(StartsWith("42_4 "), HasSubstr("status 2")), StartsWith("200 "),
                  StartsWith("201 ")));
  EXPECT_EQ(run("stepmortem list --json").json().at("jobs").size(), 9U);
}

TEST_F(DeskScreens, RowsFitATerminalAndAreWholeInAPipe) {
  for (int task = 0; task < 40; task += 2) add_task(task, 1);
  const std::string name(300, 'n');
  add_job(200, 1, {{"job_name", name}});
  for (const int width : {1, 40, 80, 120, 200}) {
    for (const auto& command :
         {format("COLUMNS={} stepmortem list", width),
          format("script -qec 'stty cols {}; stepmortem list' /dev/null", width)}) {
      const auto widest = must(run(command + " | tr -d '\\r' | wc -L"));
      EXPECT_LE(std::stoi(widest), width) << command;
    }
  }
  EXPECT_THAT(rows("COLUMNS=120 stepmortem list").at(1),
              AllOf(HasSubstr(",...] 03-02T14:00 "), HasSubstr(" 20 tasks: ")));
  EXPECT_THAT(rows("COLUMNS=80 stepmortem list").at(2),
              AllOf(StartsWith("20 tasks: "), HasSubstr("status 1")));
  for (const char* command : {"stepmortem list", "COLUMNS=80 stepmortem list --full"})
    EXPECT_THAT(must(run(command)), AllOf(HasSubstr(name), HasSubstr(",36,38]"))) << command;
}

TEST_F(DeskScreens, TopSumsUpByCauseAndByUser) {
  for (int task = 0; task < 4; ++task) add_task(task, task == 0 ? 2 : 1);
  add_job(200, 1, {{"uid", 654321}});
  add_job(201, 0, {{"uid", 654322}});
  const Json top = run("stepmortem top --json").json();
  ASSERT_EQ(top.at("causes").size(), 1U);
  const Json& cause = top.at("causes").at(0);
  EXPECT_EQ(cause.at("count"), 5);
  EXPECT_EQ(cause.at("users"), 2);
  EXPECT_EQ(cause.at("commonest"), Json({{"summary", "exit status 1"}, {"count", 4}}));
  EXPECT_THAT(each(top.at("users"), "user"), ElementsAre("root", "654321"));
  EXPECT_THAT(rows("stepmortem top"), testing::Contains("4 root 3 x exit status 1"));
}

TEST_F(DeskScreens, WithoutAnArchiveTopHasTheJobsThatOnlySlurmKnows) {
  const auto ended = (wall_time() - std::chrono::hours(1)) / std::chrono::seconds(1);
  std::string accounted;
  for (int id = 1; id <= 12; ++id) {
    accounted += format("{0}|1_{0}|0|{1}|{2}|{3}|solve\n", id, id % 2 ? "COMPLETED" : "FAILED",
                        ended, id % 2 ? "cn2" : "cn3");
  }
  // The second line is the rest of this job's name.
  accounted += format("13|13|654321|OUT_OF_MEMORY|{0}|cn2|x\n14!14!0!FAILED!{0}!cn4!x\n", ended);
  write_fake_sacct(files, accounted);
  const Json top = run("stepmortem top --json").json();
  EXPECT_THAT(each(top.at("suspects"), "node"), ElementsAre("cn3"));
  EXPECT_EQ(top.at("compared_jobs"), 12);
  EXPECT_THAT(
      rows("stepmortem top"),
      testing::IsSupersetOf({"7 troubled jobs, 7 of them known only to Slurm.",
                             "6 root Slurm says FAILED", "1 654321 Slurm says OUT_OF_MEMORY"}));
  EXPECT_EQ(run("stepmortem top --json -u 654321").json().at("job_count"), 1);

  // A job with a record is counted once, and not at all if it is nobody's fault.
  add_job(2, 1, Json::object(), 3);
  add_job(4, 0, Json::object(), 3);
  EXPECT_EQ(rows("stepmortem top").at(0), "6 troubled jobs, 5 of them known only to Slurm.");
}

}  // namespace
}  // namespace stepmortem::test
