// What the recorder decides to do about a step, from the plugin's messages.
#include "recorder/daemon/step_watcher.h"

#include <sys/socket.h>
#include <sys/stat.h>

#include <csignal>

#include "common/events/recorder_socket.h"
#include "recorder/daemon/step_end.h"
#include "tests/support/fake_sysfs.h"
#include "tests/unit/recorder/recorder_test.h"

namespace stepmortem::test {
namespace {

class Watching : public RecorderPartsTest {
 protected:
  struct Plugin {
    std::unique_ptr<EventWriter> record;
    UniqueFd socket;
  };

  Watching() {
    sysfs.add_infiniband_port("mlx5_0");
    sysfs.log_in_kernel("booted");
    files.write_script(
        "bin/squeue",
        format(
            "echo ${{5#--jobs=}} >> {}\necho \"${{5#--jobs=}}|CANCELLED|0|0|0|0|n1|0|None|name\"",
            files.path("asked")));
    watcher.emplace(config, helpers, upkeep);
  }

  template <typename Message>
  static void tell(const Plugin& plugin, const Message& message) {
    char buffer[kMaxRecorderMessage];
    const auto packet = plugin.record->encode_message({buffer, sizeof buffer}, message);
    EXPECT_GT(send(plugin.socket.get(), packet.data(), packet.size(), 0), 0);
  }

  Plugin start(std::uint32_t job, const std::string& step = "0", int node_index = 0) {
    int ends[2] = {-1, -1};
    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends);
    Plugin plugin{begin_record(job, step, node_index), UniqueFd(ends[0])};
    watcher->add_connection({UniqueFd(ends[1]), getpid()});
    tell(plugin, message::StepStarted());
    settle();
    return plugin;
  }

  void end(Plugin plugin, int wait_status, const std::string& output = "") {
    EXPECT_TRUE(write_event(*plugin.record, event::TaskExit{0, 4000, wait_status}));
    EXPECT_TRUE(write_event(*plugin.record, event::StepEnd{wait_status != 0}));
    tell(plugin, message::StepEnded{wait_status != 0, output});
    plugin = {};
    settle();
  }

  void settle(const std::function<bool()>& and_this = [] { return true; }) {
    wait_until("the recorder has nothing left to do", [&] {
      watcher->advance();
      return helpers.idle() && !watcher->has_pending_snapshots() && and_this();
    });
  }

  Texts kinds_logged(std::uint32_t job) const {
    Texts kinds;
    for (const auto& log : recorded<event::Log>(job)) {
      for (const auto& finding : log.findings) kinds.push_back(finding.kind);
    }
    return kinds;
  }

  FakeSysfs sysfs{files, "root"};
  Upkeep upkeep{config, helpers};
  std::optional<StepWatcher> watcher;
};

TEST_F(Watching, ACleanStepGetsTwoSnapshotsAndCostsTheControllerNothing) {
  end(start(1, "batch"), 0);
  const auto snapshots = recorded<event::Fabric>(1);
  ASSERT_EQ(snapshots.size(), 2U);
  EXPECT_EQ(snapshots[0].at, SnapshotTime::kStart);
  EXPECT_EQ(snapshots[1].at, SnapshotTime::kEnd);
  EXPECT_FALSE(snapshots[1].awaits_record_end);
  EXPECT_EQ(files.read("asked"), "");
  EXPECT_EQ(describe_incident(config, 1), "");
}

TEST_F(Watching, AFailedStepsRecordSaysWhenItIsWhole) {
  end(start(1), 1 << 8);
  EXPECT_TRUE(recorded<event::Fabric>(1).at(1).awaits_record_end);
  EXPECT_EQ(recorded<event::RecordEnd>(1).size(), 1U);
  EXPECT_EQ(describe_incident(config, 1),
            format("incident job=1 node=n1 kinds=task.failed uid={}", geteuid()));
}

TEST_F(Watching, OnlyTheFirstTwoNodesAskTheControllerAndOnlyIfSlurmMayHaveEndedTheJob) {
  end(start(1, "batch"), 1 << 8);
  end(start(2, "0", 0), SIGTERM);
  end(start(3, "0", 1), SIGTERM);
  end(start(6, "0", 2), SIGTERM);
  end(start(4, "0", 0), 1 << 8);
  const Plugin batch = start(5, "batch");
  end(start(5, "0", 0), SIGTERM);
  EXPECT_EQ(files.read("asked"), "1\n2\n3\n");
  EXPECT_EQ(recorded<event::JobState>(2).at(0).state_name, "CANCELLED");
}

TEST_F(Watching, OutputIsReadOnlyForATroubledJob) {
  const auto output = files.write("out", "solver: a.c:7: relax: Assertion `width > 0' failed.\n");
  end(start(1), 0, output);
  end(start(2), SIGABRT, output);
  EXPECT_THAT(kinds_logged(1), IsEmpty());
  EXPECT_THAT(kinds_logged(2), ElementsAre("process.assert"));
}

TEST_F(Watching, OutputIsReadWithItsUsersRights) {
  const bool is_root = geteuid() == 0;
  if (is_root) uid = gid = 65534;
  const auto output = files.write("out", "solver: a.c:7: relax: Assertion `width > 0' failed.\n");
  end(start(1), SIGABRT, output);
  EXPECT_THAT(kinds_logged(1), ElementsAre("process.assert"));
  ASSERT_EQ(chmod(output.c_str(), is_root ? 0640 : 0), 0);
  end(start(2), SIGABRT, output);
  EXPECT_THAT(kinds_logged(2), IsEmpty());
  EXPECT_THAT(recorded<event::Log>(2).at(0).notices, ElementsAre(HasSubstr("ermission denied")));
}

TEST_F(Watching, AStrayPointerDoesNotKeepAStepFromTheArchive) {
  config.archive_dir = files.path("archive");
  Plugin plugin = start(1);
  const StepPointer stray = watcher->step_of(plugin.record->origin().step->stepd);
  end(std::move(plugin), 1 << 8);
  EXPECT_EQ(stray->state, WatchedStep::State::kFinished);
  stray->note("This comes too late.");
  settle([&] {
    upkeep.advance();
    return any_of(list_files_below(config.archive_dir), [](const std::string& path) {
      return contains(path, ".recorder-") && ends_with(path, ".jsonl");
    });
  });
  EXPECT_EQ(recorded<event::RecordEnd>(1).size(), 1U);
  EXPECT_THAT(recorded<event::StepNote>(1),
              Not(Contains(testing::Field(&event::StepNote::text, HasSubstr("too late")))));
}

TEST_F(Watching, AStepIsNotFinishedWhileWorkForItsRecordIsLeft) {
  Plugin plugin = start(1);
  const StepPointer step = watcher->step_of(plugin.record->origin().step->stepd);
  const auto callback = step->awaited([] {});
  end(std::move(plugin), 1 << 8);
  EXPECT_EQ(step->state, WatchedStep::State::kCollecting);
  EXPECT_THAT(recorded<event::RecordEnd>(1), IsEmpty());
  callback();
  settle();
  EXPECT_EQ(recorded<event::RecordEnd>(1).size(), 1U);
}

TEST_F(Watching, AStepGetsTheKernelsLinesOfItsOwnTimeAndProcesses) {
  const auto log_segfault = [&](int pid) {
    sysfs.log_in_kernel(
        format("p{0}[{0}]: segfault at 0 ip 0000000000401000 sp 00007ffc00000000 error 4 in "
               "p{0}[400000+2000]",
               pid));
  };
  sysfs.log_in_kernel("mlx5_core 0000:3b:00.0: poll_health:739:(pid 0): Fatal error 1 detected");
  Plugin plugin = start(1);
  log_segfault(4000);
  log_segfault(4001);
  end(std::move(plugin), SIGSEGV);
  ASSERT_THAT(kinds_logged(1), ElementsAre("process.segfault"));
  EXPECT_EQ(recorded<event::Log>(1)[0].findings[0].fields.at("pid"), 4000);
}

TEST_F(Watching, ASlurmstepdHasVanishedOnlyOnceItsFileIsUnlocked) {
  Plugin cut_off = start(1);
  Plugin dead = start(2);
  cut_off.socket.reset();
  dead = {};
  settle([&] { return !recorded<event::RecordEnd>(2).empty(); });
  EXPECT_THAT(recorded<event::StepVanished>(1), IsEmpty());
  EXPECT_TRUE(recorded<event::StepVanished>(2).at(0).seen);
  EXPECT_EQ(recorded<event::Fabric>(2).at(1).other_jobs, 1);
}

TEST_F(Watching, AMessageCannotNameAFileOutsideItsJobsFolder) {
  int ends[2] = {-1, -1};
  socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends);
  const Plugin odd{
      std::make_unique<EventWriter>(EventOrigin{"n1", "b", "plugin-1", StepId{1, "../x", "1"}}),
      UniqueFd(ends[0])};
  watcher->add_connection({UniqueFd(ends[1]), getpid()});
  tell(odd, message::StepStarted());
  settle();
  EXPECT_THAT(list_files_below(config.spool_dir), IsEmpty());
}

TEST_F(Watching, AStepThatBeganBeforeTheRecorderIsAdoptedWithANote) {
  const auto record = begin_record(1, "0");
  ASSERT_TRUE(link_open_step(config, *record->origin().step, record->path()));
  watcher->adopt_running_steps();
  EXPECT_THAT(recorded<event::StepNote>(1).at(0).text, HasSubstr("started during the step"));
}

}  // namespace
}  // namespace stepmortem::test
