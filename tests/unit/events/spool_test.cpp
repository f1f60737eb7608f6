#include "common/events/spool.h"

#include <random>

#include "common/base/process.h"
#include "common/config/folders.h"
#include "common/events/retention.h"
#include "tests/support/at_once.h"

namespace stepmortem::test {
namespace {

TEST(JsonLine, TurnsAnyBytesIntoOneValidLine) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string bytes(random() % 40, 0);
    for (char& byte : bytes) byte = static_cast<char>(random() % (round % 2 ? 256 : 128));
    char buffer[512];
    const auto line = JsonLine(buffer, sizeof buffer).text("key", bytes).finish();
    ASSERT_EQ(line.find('\n'), line.size() - 1);
    ASSERT_TRUE(parse_object(line).is_object()) << line;
    if (round % 2 == 0) {
      ASSERT_EQ(text_at(parse_object(line), "key"), bytes);
    }
  }
}

TEST(JsonLine, GivesNothingRatherThanAPart) {
  char buffer[16];
  EXPECT_EQ(JsonLine(buffer, sizeof buffer).text("key", "too long to fit").finish(), "");
}

class Spool : public testing::Test {
 protected:
  Spool() {
    config.node = "n1";
    config.spool_dir = files.path("spool");
    config.run_dir = files.path();
  }

  std::unique_ptr<EventWriter> start_step(std::uint32_t job, int uid = 1000,
                                          const std::string& boot = boot_id()) {
    const auto stepd = unique_suffix();
    auto writer = std::make_unique<EventWriter>(
        EventOrigin{"n1", boot, "plugin-" + stepd, StepId{job, "0", stepd}});
    EXPECT_TRUE(create_event_file(config, *writer));
    EXPECT_TRUE(writer->write("step.start", to_line({{"uid", uid}})));
    return writer;
  }
  void run_step(std::uint32_t job, bool failed, int uid = 1000) {
    EXPECT_TRUE(start_step(job, uid)->write("step.end", to_line({{"failed", failed}})));
  }
  Texts types_of(std::uint32_t job) {
    Texts types;
    const auto events = read_job_events(config, job);
    for (const auto& event : events->list) types.push_back(event.type);
    return types;
  }

  Scratch files;
  Config config;
};

TEST_F(Spool, AStepVanishesWithItsWriter) {
  auto writer = start_step(1);
  EXPECT_THAT(types_of(1), ElementsAre("step.start"));
  writer.reset();
  EXPECT_THAT(types_of(1), ElementsAre("step.start", "step.vanished"));

  start_step(2, 1000, "an earlier boot");
  EXPECT_EQ(read_job_events(config, 2)->list.back().json.at("rebooted"), true);
}

TEST_F(Spool, ATornLineAndANewerFormatAreSkippedAndSaid) {
  const auto writer = start_step(1);
  ASSERT_TRUE(writer->append("{\"format\":1,\"type\":\"task.ex\n{\"format\":2,\"new\":true}\n"));
  ASSERT_TRUE(writer->write("step.end", R"({"key_of_a_later_version":1})"));
  EXPECT_THAT(types_of(1), ElementsAre("step.start", "step.end"));
  EXPECT_THAT(read_job_events(config, 1)->notes,
              ElementsAre(HasSubstr("1 damaged line"), HasSubstr("newer format")));
}

TEST_F(Spool, RetentionKeepsEvidenceAndRunningSteps) {
  const auto running = start_step(1);
  run_step(2, true);
  for (std::uint32_t job = 3; job < 100; ++job) run_step(job, false);
  config.spool_max_bytes = enforce_retention(config).bytes / 4;
  EXPECT_LE(enforce_retention(config).bytes, config.spool_max_bytes);
  EXPECT_THAT(*list_spooled_jobs(config),
              testing::AllOf(testing::IsSupersetOf({1U, 2U}), Not(Contains(3U))));
}

TEST_F(Spool, UnarchivedEvidenceGoesLastAndWhatGoesIsCounted) {
  config.archive_dir = "/archive";
  run_step(1, true);
  for (std::uint32_t job = 2; job <= 40; ++job) run_step(job, true);
  must(shell(format("chmod u+x {}/jobs/{{2..40}}/*", config.spool_dir)));
  config.spool_max_bytes = enforce_retention(config).bytes / 4;
  enforce_retention(config);
  EXPECT_THAT(*list_spooled_jobs(config), Contains(1U));
  EXPECT_EQ(count_removed_steps(config), 40 - list_spooled_jobs(config)->size());
}

TEST_F(Spool, TrimsAtOnceDoNotTakeEachOthersRemovalsForEvidence) {
  config.archive_dir = "/archive";
  for (std::uint32_t job = 1; job <= 1000; ++job) run_step(job, job <= 150);
  must(shell(format("chmod u+x {}/jobs/{{1..150}}/*", config.spool_dir)));
  config.spool_max_bytes = enforce_retention(config).bytes / 4;
  in_processes_at_once(8, [&] { enforce_retention(config); });
  EXPECT_THAT(*list_spooled_jobs(config), testing::IsSupersetOf({1U, 150U}));
  EXPECT_LE(enforce_retention(config).bytes, config.spool_max_bytes);
}

TEST_F(Spool, AJobThatLostStepsSaysSoAndTheRemovalIsLogged) {
  for (int step = 0; step < 40; ++step) {
    const auto stepd = unique_suffix();
    EventWriter writer(
        {"n1", boot_id(), "plugin-" + stepd, StepId{1, std::to_string(step), stepd}});
    ASSERT_TRUE(create_event_file(config, writer) && writer.write("step.start", R"({"uid":7})") &&
                writer.write("task.exit", R"({"rank":0,"status":256})") &&
                writer.write("step.end", R"({"failed":true})"));
  }
  const auto show =
      format("stepmortem show 1 --node n1 --config {}",
             files.write("conf", format("SpoolDir={0}\nSlurmBinDir={0}", config.spool_dir)));
  EXPECT_THAT(must(shell(show)), HasSubstr("Blame: application"));
  config.spool_max_bytes = enforce_retention(config).bytes / 2;
  EXPECT_THAT(enforce_retention(config).log,
              ElementsAre(testing::ContainsRegex("1 job of uid 7 .* for SpoolMaxSize: 1")));
  EXPECT_THAT(must(shell(show)),
              AllOf(HasSubstr("Blame: unknown"), HasSubstr("removed from the spool of n1")));
}

TEST_F(Spool, RecordsDoNotGrowOldByAClockThatHasJumped) {
  run_step(1, true);
  enforce_retention(config);
  // As it looks once the clock has gone from a year ago to now.
  const auto year_ago = wall_time() - 365 * 24h;
  must(shell(format(
      R"(cd {}; touch -d @{} jobs/1/*; sed -i -E 's/"time_us":[0-9]+/"time_us":{}/' state/clock.*)",
      config.spool_dir, year_ago / 1s, year_ago.count())));
  enforce_retention(config);
  EXPECT_THAT(*list_spooled_jobs(config), ElementsAre(1U));
  must(shell(format("touch -d '400 days ago' {}/jobs/1/*", config.spool_dir)));
  enforce_retention(config);
  EXPECT_THAT(*list_spooled_jobs(config), IsEmpty());
}

TEST_F(Spool, OneUsersFloodPushesOutOnlyThatUsersRecords) {
  run_step(1, true, 1001);
  for (std::uint32_t job = 2; job < 100; ++job) run_step(job, true, 1002);
  config.spool_max_bytes = enforce_retention(config).bytes / 4;
  enforce_retention(config);
  EXPECT_THAT(*list_spooled_jobs(config), testing::AllOf(Contains(1U), Not(Contains(2U))));
}

}  // namespace
}  // namespace stepmortem::test
