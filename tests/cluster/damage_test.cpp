// The records of real jobs, damaged in every way in turn. The blame may become unknown, with a
// note, and never another.
#include "tests/cluster/recorded_test.h"

namespace stepmortem::test {
namespace {

struct DamagedFile {
  std::string how;
  std::optional<std::string> content;  // None for a file that is removed.
};

std::vector<DamagedFile> ways_to_damage(const std::string& whole) {
  std::vector<DamagedFile> ways = {{"removed", std::nullopt},
                                   {"zeroed", std::string(whole.size(), '\0')}};
  for (std::size_t start = 0, line = 1; start < whole.size(); ++line) {
    const std::size_t end = whole.find('\n', start) + 1;
    ways.push_back({format("cut before line {}", line), whole.substr(0, start)});
    ways.push_back({format("cut inside line {}", line), whole.substr(0, (start + end) / 2)});
    if (end < whole.size())
      ways.push_back({format("without line {}", line), whole.substr(0, start) + whole.substr(end)});
    start = end;
  }
  return ways;
}

class Damage : public RecordedTest {
 protected:
  // In a spool, and in an archive, where no node's reader can add what it sees.
  void expect_no_other_blame_than(const std::string& blame) {
    ASSERT_EQ(summary_of(1).at("verdict").at("blame"), blame) << show(1, "--full").out;
    damage_each_file_in("copy/jobs/1", "SpoolDir=" + files().path("copy"), blame);
    damage_each_file_in(
        "archive/jobs/0/0/1/0",
        format("SpoolDir={}\nArchiveDir={}", files().path("none"), files().path("archive")), blame);
  }

 private:
  void damage_each_file_in(const std::string& folder, const std::string& settings,
                           const std::string& blame) {
    must(run(format("mkdir -p {0}; install -m 640 spool.n*/jobs/1/* {0}", folder)));
    const auto show_it = "stepmortem show 1 --json --node n1 --config " +
                         files().write("copy.conf", settings + '\n');
    EXPECT_EQ(shell(show_it).json().at("verdict").at("blame"), blame);
    for (const auto& name : list_directory(files().path(folder)).value_or({})) {
      const auto path = format("{}/{}", folder, name);
      const auto whole = files().read(path);
      for (const auto& [how, content] : ways_to_damage(whole)) {
        content ? static_cast<void>(files().write(path, *content)) : files().remove(path);
        const Json summary = shell(show_it).json();
        const Json& verdict = summary.at("verdict");
        const bool is_withheld = verdict.at("blame") == "unknown" && !summary.at("notes").empty();
        EXPECT_TRUE(verdict.at("blame") == blame || is_withheld)
            << path << ' ' << how << ": " << verdict << summary.at("notes");
      }
      files().write(path, whole);
    }
  }
};

TEST_F(Damage, ToACleanJobBlamesNobody) {
  start_recorded(1);
  must(run("srun true"));
  expect_no_other_blame_than("none");
}

TEST_F(Damage, ToACrashedStepDoesNotMakeItComplete) {
  start_recorded(1);
  submit("-o out", "srun crasher");
  expect_no_other_blame_than("application");

  must(run("truncate -s 0 spool.n1/jobs/1/0.*"));
  const Json summary = show(1).json();
  EXPECT_EQ(summary.at("state"), "failed");
  EXPECT_EQ(summary.at("verdict").at("blame"), "unknown");
  EXPECT_THAT(texts_at(summary, "notes"), Contains(StartsWith("Step 0 on n1: Events are missing")));
}

TEST_F(Damage, ToALostLinkDoesNotBlameTheApplication) {
  start_recorded(2);
  hold_job(2, "[ $SLURM_PROCID = 1 ] || exec crasher assert");
  sysfs("n2").set_link("mlx5_0", false);
  release();
  expect_no_other_blame_than("node");
}

TEST_F(Damage, ToALostServerDoesNotBlameTheApplication) {
  start_recorded(1);
  hold_job(1, "exit 1");
  log_in_kernel(
      "n1",
      "Lustre: work-OST0007-osc-ffff8881: Connection to work-OST0007 (at 10.4.0.9@o2ib) was lost; "
      "in progress operations using this service will wait for recovery to complete");
  release();
  expect_no_other_blame_than("storage");
}

TEST_F(Damage, ToACancelDoesNotBlameTheApplication) {
  start_recorded(1);
  submit("-o out", answering_sigterm("touch started"));
  wait_until("the script runs", [&] { return path_exists(files().path("started")); });
  must(run("scancel 1"));
  expect_no_other_blame_than("none");
}

}  // namespace
}  // namespace stepmortem::test
