// Copying to an archive that is slow or not there.
#include "recorder/archive/upkeep.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "common/events/archive_layout.h"
#include "recorder/archive/ship.h"
#include "tests/support/made_up_job.h"
#include "tests/support/matchers.h"
#include "tests/support/shell.h"

namespace {
stepmortem::Duration time_that_fsync_takes{};
}

// Takes the place of the C library's in this program.
extern "C" int fsync(int fd) {
  stepmortem::sleep_for(time_that_fsync_takes);
  return static_cast<int>(syscall(SYS_fsync, fd));
}

namespace stepmortem::test {
namespace {

class Shipping : public testing::Test {
 protected:
  Shipping() {
    config.node = "cn1";
    config.spool_dir = files.path("spool");
    config.run_dir = files.path("run");
    config.archive_dir = files.path("shared/archive");
  }
  ~Shipping() override { time_that_fsync_takes = {}; }

  // Only its last step fails.
  void spool_job(std::uint32_t id, int steps) const {
    for (int step = 0; step < steps; ++step) {
      MadeUpJob job;
      job.job = id;
      job.start_us = wall_time().count();
      job.add(1, 0, "task.exit",
              {{"step", std::to_string(step)}, {"status", step == steps - 1 ? 256 : 0}});
      files.write(format("spool/jobs/{}/{}.all.jsonl", id, step), job.text());
    }
  }
  std::size_t files_archived(std::uint32_t job) const {
    const auto paths = list_files_below(archived::job_directory(config, job));
    return static_cast<std::size_t>(std::count_if(
        paths.begin(), paths.end(), [](const auto& path) { return ends_with(path, ".jsonl"); }));
  }

  Scratch files{"/dev/shm"};
  Config config;
};

TEST_F(Shipping, EachTurnGoesOnWhereTheLastEnded) {
  spool_job(1, 5);
  for (std::size_t turn = 1; turn <= 5; ++turn) {
    const auto shipped = ship_job(config, 1, "/", Deadline::after({}));
    ASSERT_TRUE(shipped) << shipped.error().message;
    EXPECT_EQ(files_archived(1), turn);
    EXPECT_EQ(shipped->is_whole, turn == 5);
  }
  EXPECT_EQ(ship_job(config, 1, "/", Deadline::after({}))->bytes, 0U);
}

TEST_F(Shipping, BeginsWithTheStepThatFailed) {
  spool_job(1, 5);
  ASSERT_TRUE(ship_job(config, 1, "/", Deadline::after({})));
  EXPECT_THAT(list_files_below(archived::job_directory(config, 1)),
              ElementsAre(testing::EndsWith("cn1.4.all.jsonl")));
}

TEST_F(Shipping, AFailureKeepsWhatArrivedBeforeIt) {
  spool_job(1, 3);
  ASSERT_TRUE(ship_job(config, 1, "/", Deadline::after({})));
  must(shell(format("cd {}/*; mkdir cn1.1.all.jsonl.part", archived::job_directory(config, 1))));
  EXPECT_FALSE(ship_job(config, 1, "/", Deadline::after(1h)));
  EXPECT_EQ(must(shell(format("cd {}/jobs/1; find * -perm -g+x | xargs", config.spool_dir))),
            "0.all.jsonl 2.all.jsonl");
}

TEST_F(Shipping, ALaterJobPassesALargeOneOnASlowArchive) {
  constexpr int kSteps = 60;
  time_that_fsync_takes = 100ms;
  spool_job(1, kSteps);
  spool_job(2, 1);
  Helpers helpers;
  Upkeep upkeep(config, helpers);
  const auto run_until_archived = [&](std::uint32_t job, std::size_t count) {
    wait_until(format("job {} is archived", job), [&] {
      helpers.advance();
      if (files_archived(job) == count) return true;
      upkeep.advance();
      return false;
    });
  };
  run_until_archived(2, 1);
  EXPECT_LT(files_archived(1), kSteps);
  time_that_fsync_takes = {};
  run_until_archived(1, kSteps);
}

TEST_F(Shipping, WaitsForAFileSystemThatFstabListsAndIsNotMounted) {
  const auto find_with = [&](const std::string& mount_point) {
    return find_archive_mount(config, "",
                              files.write("fstab", format("# A comment.\nfs1 {} gpfs noauto 0 0\n",
                                                          files.path(mount_point))));
  };
  for (const char* above : {"shared", "shared/", "shared/archive"})
    EXPECT_THAT(find_with(above).error().message, HasSubstr("is not mounted")) << above;
  for (const char* beside : {"share", "shared/archive2", "shared/archive/below"})
    EXPECT_TRUE(find_with(beside)) << beside;
}

}  // namespace
}  // namespace stepmortem::test
