#include "recorder/archive/sweep.h"

#include "common/events/archive_layout.h"
#include "tests/support/at_once.h"

namespace stepmortem::test {
namespace {

constexpr std::uint32_t kJobs = 400;

class Sweep : public testing::Test {
 protected:
  // Over two hours, so that the sizes of the older jobs are remembered. Every tenth is troubled.
  Config make_archive(const std::string& name) const {
    Config config;
    config.node = "n1";
    config.cluster_name = "test";
    config.archive_dir = files_.path(name);
    for (std::uint32_t job = 1; job <= kJobs; ++job) {
      const bool clean = job % 10 != 0;
      const auto slot = archived::index_slot(now_ - (kJobs - job) * 18s);
      files_.write(format("{}/jobs/0/0/{}/1/n1.{}-1.jsonl", name, job, clean ? "clean" : "plugin"),
                   "{}\n");
      files_.write(format("{}/index/{}/{}{}", name, slot, job, clean ? ".clean" : ""), "");
    }
    EXPECT_TRUE(sweep_archive(config, "", true));
    return config;
  }

  static std::uint64_t bytes_in(const Config& config) {
    return std::stoul(
        must(shell(format("du -scB1 {}/jobs/0/0/* | tail -n 1", config.archive_dir))));
  }
  static std::string jobs_in(const Config& config) {
    return must(shell(format("mkdir -p {0}/jobs/0/0; ls -v {0}/jobs/0/0 | sed /removed/d | xargs",
                             config.archive_dir)));
  }

 private:
  Scratch files_{"/dev/shm"};
  Duration now_ = wall_time();
};

TEST_F(Sweep, ByManyNodesAtOnceRemovesNoMoreThanByOne) {
  // The first share takes only clean jobs, and the second the oldest troubled ones too.
  for (const std::uint64_t share : {4U, 10U}) {
    Config by_one = make_archive(format("one-{}", share));
    Config by_many = make_archive(format("many-{}", share));
    by_one.archive_max_bytes = by_many.archive_max_bytes = bytes_in(by_one) / share;
    ASSERT_TRUE(sweep_archive(by_one, "", true));
    in_processes_at_once(8, [&] { static_cast<void>(sweep_archive(by_many, "", true)); });
    EXPECT_LE(bytes_in(by_one), by_one.archive_max_bytes / 8 * 5);
    EXPECT_THAT(jobs_in(by_one), StartsWith(share == 4 ? "10 20 30 " : "160 170 "));
    EXPECT_EQ(jobs_in(by_many), jobs_in(by_one));
  }
}

TEST_F(Sweep, GoesByTheLimitsOfMostNodes) {
  const Config first = make_archive("archive");
  const auto all = jobs_in(first);
  Config wrong = first;
  wrong.node = "n2";
  wrong.archive_max_bytes = 1;
  wrong.archive_max_age = {};
  EXPECT_THAT(*sweep_archive(wrong, "", true), IsEmpty());
  EXPECT_EQ(jobs_in(first), all);
  wrong.node = "n1";
  EXPECT_THAT(*sweep_archive(wrong, "", true), Not(IsEmpty()));
  EXPECT_EQ(jobs_in(first), "");
}

TEST_F(Sweep, ByTheOnlyNodeThatHasStatedItsLimitsLeavesOtherNodesJobs) {
  Config config = make_archive("archive");
  const auto all = jobs_in(config);
  must(shell(format("rm -r {}/limits", config.archive_dir)));
  config.node = "n2";
  config.archive_max_bytes = 1;
  config.archive_max_age = {};
  ASSERT_TRUE(sweep_archive(config, "", true));
  EXPECT_EQ(jobs_in(config), all);
  config.node = "n3";
  ASSERT_TRUE(sweep_archive(config, "", true));
  EXPECT_EQ(jobs_in(config), "");
}

// As on Lustre, where a node stamps files by its own clock. Here it is the others that are a year
// back.
TEST_F(Sweep, GoesByATimeThatOtherNodesHaveSeenToo) {
  Config config = make_archive("archive");
  const auto all = jobs_in(config);
  must(
      shell(format("cd {}; rm index/*/*/*/.bytes; touch -d '1 year ago' limits/*/n1 jobs/0/0/*/*/*",
                   config.archive_dir)));
  config.node = "n2";
  ASSERT_TRUE(sweep_archive(config, "", true));
  EXPECT_EQ(jobs_in(config), all);
  config.node = "n1";
  ASSERT_TRUE(sweep_archive(config, "", true));
  EXPECT_EQ(jobs_in(config), "");
}

}  // namespace
}  // namespace stepmortem::test
