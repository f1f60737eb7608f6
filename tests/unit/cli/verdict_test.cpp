// Orders of events that real runs cannot be made to give.
#include <csignal>

#include "cli/slurm/slurm_time.h"
#include "common/events/recorder_events.h"
#include "common/logs/job_output.h"
#include "tests/support/made_up_job.h"
#include "tests/unit/healthcheck/node_test.h"

namespace stepmortem::test {
namespace {

class Blaming : public NodeTest, protected MadeUpJob {
 protected:
  void start_all(int nodes) {
    for (int node = 1; node <= nodes; ++node) {
      start(node, nodes);
      snapshot(node, 0, "start");
    }
  }
  void lose_link(int node, double seconds) {
    const auto at = start_us + static_cast<std::int64_t>(seconds * 1e6);
    add(node, seconds, "port.event", {{"object", "mlx5_0:1"}, {"change", "down"}, {"at_us", at}});
  }
  // Gives the events a boot clock, and sets the wall clock of `node` by `step` at `seconds`.
  void set_clock(int node, double seconds, Duration step) {
    for (auto& line : lines) {
      Json event = parse_object(line);
      const std::int64_t since_start = *integer_at(event, "time_us") - start_us;
      const bool is_its = text_at(event, "node") == format("cn{}", node);
      event["uptime_us"] = since_start + (is_its ? 900000000 : 70000000);
      for (const char* key : {"time_us", "at_us"}) {
        if (is_its && static_cast<double>(since_start) >= seconds * 1e6 && event.contains(key))
          event[key] = *integer_at(event, key) + step.count();
      }
      line = to_line(event);
    }
  }
  Json summary(const std::string& options = "") {
    return run(format("stepmortem show --json {} - < {}", options, files.write("in", text())))
        .json();
  }
  std::string verdict() {
    const Json verdict = summary().at("verdict");
    return text_at(verdict, "blame") + ": " + text_at(verdict, "summary");
  }
};

TEST_F(Blaming, ACrashComesFirstThoughAClockPutsAnotherRanksExitBeforeIt) {
  start_all(2);
  exit(1, 99.5, 1 << 8);
  crash(2, 100, SIGSEGV, {"relax", "main"});
  EXPECT_THAT(verdict(), HasSubstr("(rank 1) crashed"));
  configure("ClockSkew=100ms");
  EXPECT_THAT(verdict(), HasSubstr("rank 0 of step 0 exited with status 1"));
}

TEST_F(Blaming, ACrashWhileBeingTerminatedIsAConsequence) {
  start_all(2);
  exit(1, 100, SIGTERM);
  crash(2, 103, SIGSEGV, {"flush_on_exit"});
  EXPECT_THAT(verdict(), StartsWith("none: "));
}

TEST_F(Blaming, ARebootStandsThoughItToreTheRecordersFileButNotThePlugins) {
  start_all(1);
  add(1, 9, "step.vanished", {{"writer", "reader-of-plugin-1"}, {"rebooted", true}});
  add(1, 9, "record.cut", {{"writer", "reader-of-recorder-1"}, {"damaged", true}});
  EXPECT_THAT(verdict(), StartsWith("node: step 0 never ended on cn1, which has rebooted"));
  lines.resize(lines.size() - 2);
  add(1, 9, "record.cut",
      {{"writer", "reader-of-plugin-1"}, {"damaged", true}, {"rebooted", true}});
  EXPECT_THAT(verdict(), StartsWith("unknown: "));
  EXPECT_THAT(texts_at(summary(), "notes"), Contains(HasSubstr("has rebooted since")));
}

TEST_F(Blaming, ARebootIsNotDatedAtTheStepsStart) {
  start_all(1);
  add(1, 0, "step.vanished",
      {{"writer", "reader-of-plugin-1"}, {"rebooted", true}, {"booted_us", start_us + 7200000000}});
  const Json shown = summary();
  EXPECT_FALSE(shown.at("findings").at(0).at("fields").contains("time_us"));
  EXPECT_FALSE(shown.at("steps").at(0).contains("end_us"));
  EXPECT_THAT(must(run("TZ=UTC stepmortem show - < in")),
              HasSubstr("it was up again at 2026-03-02T16:00:00"));
}

TEST_F(Blaming, AnArchiveThatHasHalfOfAFreshJobSaysThatMoreIsToCome) {
  configure("ArchiveDir=" + files.path("archive"));
  const auto shown = [&](Duration age, bool is_whole) {
    lines.clear();
    start_us = (wall_time() - age).count();
    start(1, 1);
    add(1, 0, "step.launch", {{"recorder", true}});
    exit(1, 0, 1 << 8);
    if (is_whole) snapshot(1, 0, "end");
    files.write("archive/jobs/0/0/42/0/cn1.0.jsonl", text());
    const Json whole = run("stepmortem show 42 --json").json();
    return text_at(whole.at("verdict"), "blame") + (whole.contains("more_to_come") ? ", more" : "");
  };
  EXPECT_EQ(shown(0s, false), "unknown, more");
  EXPECT_EQ(shown(0s, true), "application");
  EXPECT_EQ(shown(1h, false), "unknown");
}

TEST_F(Blaming, ANodeWhosePluginsFileIsLostIsNoEarlierJob) {
  add(2, -1, "fabric", {{"writer", "recorder-1-1"}, {"at", "start"}});
  start(1, 2);
  crash(1, 5, SIGABRT, {"main"});
  EXPECT_THAT(verdict(), testing::AllOf(StartsWith("unknown: "), HasSubstr("cn2 are lost")));
}

TEST_F(Blaming, DamageToAnEarlierRunLeavesTheLastOneClean) {
  start(1, 1);
  add(1, 9, "record.cut", {{"writer", "reader-of-plugin-1"}, {"damaged", true}});
  const Json second = {{"restart", 1}, {"stepd", "2"}, {"uid", 1042}, {"rank", 0}, {"status", 0}};
  for (const char* type : {"step.start", "task.exit", "step.end"}) add(1, 200, type, second);
  EXPECT_THAT(verdict(), StartsWith("none: every recorded task of the last run"));
}

TEST_F(Blaming, ALinkThatDropsAfterTheFailureIsNotItsCause) {
  start_all(2);
  exit(1, 100, 1 << 8);
  snapshot(1, 100, "end");
  lose_link(2, 120);
  exit(2, 130, SIGKILL);
  snapshot(2, 130, "end", false);
  EXPECT_THAT(verdict(), StartsWith("application: "));
}

TEST_F(Blaming, NorIsOneThatCameBackLongBefore) {
  start_all(1);
  lose_link(1, 10);
  add(1, 15, "port.event", {{"object", "mlx5_0:1"}, {"change", "active"}});
  exit(1, 5000, 1 << 8);
  snapshot(1, 5000, "end");
  EXPECT_THAT(verdict(), StartsWith("application: "));
}

TEST_F(Blaming, LinksThatDropTogetherNameTheirSwitch) {
  start_all(40);
  for (int node = 1; node <= 40; ++node) {
    if (node >= 32) lose_link(node, 50);
    exit(node, 80, 1 << 8);
    snapshot(node, 80, "end", node < 32);
  }
  EXPECT_EQ(verdict(), "fabric: 9 nodes (cn[32-40]) lost their link to leaf1");
}

TEST_F(Blaming, LostRoceAddressesTakeTheBlameAndCongestionDoesNot) {
  const auto run_with_losses = [&](int losses) {
    lines.clear();
    for (int node = 1; node <= 3; ++node) {
      start(node, 3);
      roce_snapshot(node, 0, "start", true, 0);
      exit(node, 80, 1 << 8);
      roce_snapshot(node, 80, "end", node > losses, 900);
    }
    return verdict();
  };
  EXPECT_THAT(run_with_losses(1), testing::AllOf(StartsWith("node: "), HasSubstr("no address")));
  EXPECT_EQ(run_with_losses(2), "fabric: 2 nodes (cn[1-2]) lost their RoCE address");
  EXPECT_THAT(run_with_losses(0), StartsWith("application: "));
  EXPECT_THAT(to_line(summary("--full")), HasSubstr(R"("congestion":{"np_cnp_sent":900})"));
}

TEST_F(Blaming, ASegfaultBesideALostLinkIsUnknownAndBothAreListed) {
  start_all(2);
  lose_link(1, 50);
  crash(2, 80, SIGSEGV, {"relax"});
  exit(1, 81, SIGKILL);
  EXPECT_THAT(verdict(), StartsWith("unknown: "));
  EXPECT_THAT(texts_at(summary().at("verdict"), "evidence"),
              ElementsAre(HasSubstr("SIGSEGV"), HasSubstr("went down")));
}

TEST_F(Blaming, AnExitIsUnknownWhileANodeIsSilent) {
  start(1, 2);
  exit(1, 5, 1 << 8);
  EXPECT_THAT(verdict(), testing::AllOf(StartsWith("unknown: "), HasSubstr("cn2")));
}

TEST_F(Blaming, AWallClockThatIsSetDoesNotChangeTheCause) {
  start_all(2);
  crash(1, 100, SIGSEGV, {"relax"});
  add(1, 102, "task.exit", {{"rank", 7}, {"status", 1 << 8}});
  lose_link(1, 103);
  exit(2, 103, 2 << 8);
  const auto undisturbed = verdict();
  ASSERT_THAT(undisturbed, StartsWith("application: solver (rank 0) crashed"));
  const Texts whole = lines;
  for (const int node : {1, 2}) {
    for (const double seconds : {50.0, 101.0}) {
      for (const Duration step : {-5s, 5s}) {
        lines = whole;
        set_clock(node, seconds, step);
        EXPECT_EQ(verdict(), undisturbed) << node << ' ' << seconds << ' ' << step.count();
      }
    }
  }
  EXPECT_THAT(texts_at(summary(), "notes"), Contains(HasSubstr("wall clock of cn2 was set")));
}

TEST_F(Blaming, AClockThatWasWrongAtTheStartAndIsPutRightIsTakenAsCorrected) {
  start_us += 5000000;
  start(2, 2);
  start_us -= 5000000;
  for (auto& line : lines) {
    Json event = parse_object(line);
    event.update({{"uptime_us", 1000000}, {"stepd", std::to_string(start_us)}});
    line = to_line(event);
  }
  start(1, 2);
  add(2, 100, "task.exit", {{"rank", 1}, {"status", 1 << 8}, {"uptime_us", 101000000}});
  add(1, 103, "task.exit", {{"rank", 0}, {"status", 2 << 8}});
  EXPECT_THAT(verdict(), HasSubstr("status 1 on cn2"));
}

TEST_F(Blaming, ASnapshotFromLongAfterTheJobIsNotTheJobs) {
  start_all(1);
  exit(1, 100, 1 << 8);
  const Texts whole = lines;
  for (const auto& [seconds, blame] : {std::pair(110, "node: "), {700, "unknown: "}}) {
    lines = whole;
    snapshot(1, seconds, "end", false);
    set_clock(1, 0, 0s);
    EXPECT_THAT(verdict(), StartsWith(blame));
  }
  EXPECT_THAT(texts_at(summary(), "notes"), Contains(HasSubstr("too late")));
}

TEST_F(Blaming, AProcessThatAnOlderRecorderCalledStuckWasSlowIfItDiedInTime) {
  start_all(1);
  add(1, 112, "step.stuck", {{"processes", {{{"pid", 5001}, {"name", "solver"}, {"state", "R"}}}}});
  const Texts whole = lines;
  exit(1, 130, SIGKILL);
  EXPECT_THAT(judged(summary()), ElementsAre(StartsWith("task.killed")));
  lines = whole;
  exit(1, 200, SIGKILL);
  EXPECT_THAT(verdict(), StartsWith("node: SIGKILL did not end"));
}

TEST_F(Blaming, AnOlderRecordersNoticeOfAFailedNodeIsTheNodesFault) {
  const Json notice = {{"kind", "job.ended"},
                       {"severity", "info"},
                       {"fields", {{"job", job}, {"reason", "NODE FAILURE"}}}};
  add(1, 0, "step.start", {{"step", "batch"}});
  add(1, 9, "task.exit", {{"step", "batch"}, {"rank", 0}, {"status", 1 << 8}});
  add(1, 9, "log", {{"step", "batch"}, {"source", "stderr"}, {"findings", Json::array({notice})}});
  EXPECT_EQ(verdict(), "node: Slurm lost cn1, and ended the job");
}

TEST_F(Blaming, ACrashsStepsAreInTheOrderOfTheirNumbers) {
  for (const char* step : {"2", "10"})
    add(1, 5, "task.exit", {{"step", step}, {"stepd", step}, {"rank", 0}, {"status", SIGSEGV}});
  EXPECT_THAT(texts_at(summary().at("crashes").at(0), "steps"), ElementsAre("2", "10"));
  EXPECT_EQ(summary().at("findings").at(0).at("fields").at("step"), "2");
}

TEST_F(Blaming, EqualStacksMergeAndTheOddOneComesFirst) {
  start_all(100);
  for (int node = 1; node <= 100; ++node)
    crash(node, node == 70 ? 60 : 50, SIGSEGV, {node == 70 ? "pack" : "relax", "main"});
  EXPECT_THAT(each(summary().at("crashes"), "ranks"), ElementsAre("69", "0-68,70-99"));
}

TEST_F(Blaming, AReusedIdDoesNotMergeTwoJobs) {
  start(1, 1);
  crash(1, 5, SIGSEGV, {"relax"});
  start_us += std::int64_t{3600} * 1000000;
  start(2, 1);
  exit(2, 5, 0);
  EXPECT_THAT(verdict(), StartsWith("none: "));
  EXPECT_THAT(texts_at(summary(), "notes"), Contains(HasSubstr("An earlier job had this id")));
  EXPECT_EQ(
      run("TZ=UTC stepmortem show --json --before 2026-03-02T14:30 - < in").json().at("nodes"),
      "cn1");
}

class Searching : public NodeTest {
 protected:
  // Five jobs share cn3 and the first three a crash; the last is blamed on cn9's link.
  Searching() {
    for (std::uint32_t id = 1; id <= 6; ++id) {
      MadeUpJob job;
      job.job = id;
      job.start_us += std::int64_t{86400} * 1000000 * id;
      const int node = 10 + static_cast<int>(id);
      for (const int one : {id == 6 ? 9 : 3, node})
        job.add(one, 0, "step.start", {{"uid", 1000 + id % 2}});
      if (id <= 3) job.crash(node, 5, SIGSEGV, {"relax", "main"});
      if (id > 3) job.exit(node, 5, 1 << 8);
      if (id == 6) job.add(9, 4, "port.event", {{"object", "mlx5_0:1"}, {"change", "down"}});
      job.exit(id == 6 ? 9 : 3, 6, 0);
      files.write(format("spool/jobs/{}/0.all.jsonl", id), job.text());
    }
  }
  std::string listed(const std::string& options) {
    const Json jobs = run("TZ=UTC stepmortem list --json " + options).json().at("jobs");
    std::string ids;
    for (const Json& job : jobs) ids += to_line(job.at("job"));
    return ids;
  }
};

TEST_F(Searching, ListFiltersInSlurmsSyntax) {
  EXPECT_EQ(listed(""), "123456");
  EXPECT_EQ(listed("-S 2026-03-04 -E 2026-03-06T13:00"), "23");
  EXPECT_EQ(listed("-S now-1day"), "");
  EXPECT_EQ(listed("-u 1001"), "135");
  EXPECT_EQ(listed("-w cn[9,11-12]"), "126");
  EXPECT_EQ(listed("--blame node,fabric"), "6");
  EXPECT_EQ(listed("--kind task.crashed,port"), "1236");
  for (const char* bad : {"-S soon", "-E 2026-02-30", "--blame me", "-w 'cn[1'"}) {
    const Ran ran = run(format("stepmortem list {}", bad));
    EXPECT_EQ(ran.status, 2) << bad;
    EXPECT_THAT(ran.err, HasSubstr("is not a"));
  }
}

TEST_F(Searching, TopPutsTheCommonNodeAndCrashFirst) {
  const Json top = run("stepmortem top --json").json();
  EXPECT_EQ(top.at("nodes").at(0),
            Json({{"node", "cn3"}, {"count", 5}, {"blamed", 0}, {"jobs", {1, 2, 3, 4, 5}}}));
  EXPECT_EQ(top.at("nodes").at(1).at("node"), "cn9");
  EXPECT_THAT(each(top.at("crashes"), "signature"), ElementsAre("solver: SIGSEGV in relax < main"));
}

TEST_F(Searching, TopCountsNothingThatOnlyAJobsOutputSays) {
  MadeUpJob job;
  job.job = 7;
  job.start(70, 1);
  job.exit(70, 5, 1 << 8);
  const auto findings = find_errors(Catalogue::load("").value_or({}),
                                    "CUDA error: uncorrectable ECC error encountered\nGot "
                                    "completion from peer cn71 with error 12\n",
                                    true);
  job.add(70, 5, "log", to_json(event::Log{event::LogSource::kStderr, {findings[0]}}));
  files.write("spool/jobs/7/0.all.jsonl", job.text());
  EXPECT_EQ(run("stepmortem show 7 --json").json().at("verdict").at("nodes"), "cn70");
  EXPECT_EQ(run("stepmortem top -w cn70 --json").json().at("nodes").at(0).at("blamed"), 0);
  job.add(70, 5, "log", to_json(event::Log{event::LogSource::kStderr, {findings[1]}}));
  files.write("spool/jobs/7/0.all.jsonl", job.text());
  EXPECT_THAT(run("stepmortem top --json").json().at("peers"), IsEmpty());
}

TEST_F(Searching, ColourIsOnlyForATerminalThatWantsIt) {
  const auto is_coloured = [&](const std::string& command) {
    return contains(must(run(command)), "\x1b[");
  };
  EXPECT_TRUE(is_coloured("script -qec 'stepmortem show 1' /dev/null"));
  EXPECT_FALSE(is_coloured("NO_COLOR=1 script -qec 'stepmortem show 1' /dev/null"));
  EXPECT_FALSE(is_coloured("stepmortem show 1"));
}

TEST_F(Searching, BashCompletesCommandsOptionsAndJobs) {
  const auto completed = [&](const std::string& words) {
    return must(
        run(format("source {}; COMP_WORDS=({}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); "
                   "_stepmortem; echo \"${{COMPREPLY[*]}}\"",
                   source("contrib/completion/stepmortem"), words)));
  };
  EXPECT_EQ(completed("stepmortem ex"), "export explain");
  EXPECT_EQ(completed("stepmortem bundle --re"), "--redact");
  EXPECT_EQ(completed("stepmortem list --blame f"), "fabric");
  EXPECT_EQ(completed("stepmortem show ''"), "1 2 3 4 5 6");
}

TEST(SlurmTime, IsRelativeToNow) {
  const Duration now = 1000h;
  EXPECT_EQ(*parse_slurm_time("now", now), now);
  EXPECT_EQ(*parse_slurm_time("now-90", now), now - 90s);
  EXPECT_EQ(*parse_slurm_time("NOW-2days", now), now - 48h);
  EXPECT_EQ(*parse_slurm_time("now+1week", now), now + 168h);
  EXPECT_EQ(*parse_slurm_time("today", now) - *parse_slurm_time("yesterday", now), 24h);
  EXPECT_FALSE(parse_slurm_time("now-2fortnights", now));
}

}  // namespace
}  // namespace stepmortem::test
