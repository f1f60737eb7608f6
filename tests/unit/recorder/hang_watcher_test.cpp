// When the hang watcher samples a step, and what it concludes, on a clock that the test sets.
#include "recorder/hangs/hang_watcher.h"

#include <sys/socket.h>

#include <csignal>

#include "recorder/loop/fd_messages.h"
#include "recorder/processes/process_scan.h"
#include "tests/unit/recorder/recorder_test.h"

namespace stepmortem::test {
namespace {

// The test plays slurmstepd and the process tracker. The task is a real process that never moves.
class HangWatching : public RecorderPartsTest {
 protected:
  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "only root can read another process's stack";
    wait_until("the task blocks", [&] {
      return read_attribute(format("/proc/{}/comm", task.pid())) == "cat" &&
             read_process_status(task.pid())->state == 'S';
    });
  }

  void start(const std::string& name = "0", std::string_view mode = event::kModeOn) {
    plugin = begin_record(kJob, name);
    EXPECT_TRUE(write_event(*plugin, event::StepLaunch{std::string(mode)}));
    EXPECT_TRUE(write_event(*plugin, event::TaskStart{0, task.pid()}));
    step = std::make_shared<WatchedStep>(config, helpers, plugin->origin(),
                                         std::make_shared<WatchedJob>());
    step->slurmstepd = getpid();
    wall_at_start = step->facts().started;
    Scan scan = scan_processes({step});
    erase_if(scan, [&](const ScannedProcess& one) { return one.pid != task.pid(); });
    scan.at(0).parent = getpid();
    scan.at(0).task = task.pid();
    enter_scanned_processes(scan, {step}, table);
    watcher.follow(step);
  }

  // Returns whether any helper ran.
  bool finish_helpers() {
    const bool has_work = !helpers.idle();
    wait_until("the helpers are done", [&] {
      helpers.advance();
      return helpers.idle();
    });
    return has_work;
  }

  // Wakes the watcher whenever it asks to be, and returns the ages at which it took a sample.
  std::vector<Duration> run_until(Duration end) {
    std::vector<Duration> samples;
    for (;;) {
      Waiting waiting;
      watcher.add_waits(waiting);
      if (!waiting.soonest() || *waiting.soonest() - kUptimeAtStart > end) break;
      age = std::max(age, *waiting.soonest() - kUptimeAtStart);
      watcher.advance();
      if (finish_helpers()) samples.push_back(age);
    }
    age = end;
    return samples;
  }

  void signal_from_slurmstepd(int signal) {
    watcher.take_signal_from_slurmstepd(*table.find(task.pid()), signal, wall_at_start + age);
  }

  Result<event::NodeStacks> ask() {
    FdChannel ends = open_fd_channel();
    watcher.answer({kJob}, std::move(ends.sender));
    finish_helpers();
    std::string answer;
    char packet[kMaxRecorderMessage];
    for (ssize_t size = 0;
         (size = recv(ends.receiver.get(), packet, sizeof packet, MSG_DONTWAIT)) > 0;)
      answer.append(packet, static_cast<std::size_t>(size));
    return decode_answer<event::NodeStacks>(answer);
  }

  static constexpr std::uint32_t kJob = 1;
  static constexpr Duration kUptimeAtStart = 1000h;

  Background task{format("mkfifo {0}; exec cat {0}", files.path("fifo"))};
  Duration age{}, wall_at_start{};
  std::unique_ptr<EventWriter> plugin;
  StepPointer step;
  ProcessTable table;
  HangWatcher watcher{
      {[this] { return kUptimeAtStart + age; }, [this] { return wall_at_start + age; }},
      {},
      table,
      helpers};
};

TEST_F(HangWatching, RoutineSamplesComeMoreRarelyAsTheStepAges) {
  start();
  const auto samples = run_until(12min);
  ASSERT_GT(samples.size(), 5U);
  EXPECT_THAT(std::vector(samples.begin(), samples.begin() + 4), ElementsAre(1s, 2s, 3s, 4s));
  EXPECT_EQ(samples[4], Duration(4s) + Duration(4s) / 3);
  EXPECT_EQ(samples.back() - samples.end()[-2], 2min);
  EXPECT_THAT(recorded<event::StepStacks>(kJob), IsEmpty());
}

TEST_F(HangWatching, AThreadIsKnownToBeStillOnlyWithTime) {
  start();
  EXPECT_EQ(ask()->seen.groups.at(0).motion, event::Motion::kUnknown);
  run_until(5min);
  const event::StackGroup group = ask()->seen.groups.at(0);
  EXPECT_EQ(group.motion, event::Motion::kStill);
  EXPECT_EQ(group.span, 5min - 1s);
}

TEST_F(HangWatching, TheFinalSampleFollowsSlurmsSignalAfterAPause) {
  start();
  run_until(1min);
  signal_from_slurmstepd(SIGTERM);
  EXPECT_THAT(run_until(1min + 299ms), IsEmpty());
  EXPECT_THAT(run_until(1min + 300ms), ElementsAre(1min + 300ms));
  const auto stacks = recorded<event::StepStacks>(kJob).at(0);
  EXPECT_EQ(stacks.at, wall_at_start + 1min);
  EXPECT_EQ(stacks.groups.at(0).motion, event::Motion::kStill);
  EXPECT_FALSE(step->has_unfinished_work());
}

TEST_F(HangWatching, OnlyALaterSigtermCountsAnewAndOnlyThreeTimes) {
  start();
  const auto samples_after = [&](Duration time, int signal) {
    age = time;
    signal_from_slurmstepd(signal);
    run_until(time + 300ms);
    return recorded<event::StepStacks>(kJob).size();
  };
  EXPECT_EQ(samples_after(1min, SIGTERM), 1U);
  EXPECT_EQ(samples_after(1min + 9s, SIGTERM), 1U);
  EXPECT_EQ(samples_after(1min + 30s, SIGKILL), 1U);
  EXPECT_EQ(samples_after(2min, SIGTERM), 2U);
  EXPECT_EQ(samples_after(3min, SIGTERM), 3U);
  EXPECT_EQ(samples_after(4min, SIGTERM), 3U);
}

TEST_F(HangWatching, AStepThatEndsDuringThePauseWaitsForItsFinalSample) {
  start();
  signal_from_slurmstepd(SIGTERM);
  watcher.forget(*step);
  EXPECT_TRUE(step->has_unfinished_work());
  run_until(1h);
  EXPECT_FALSE(step->has_unfinished_work());
  EXPECT_EQ(recorded<event::StepStacks>(kJob).size(), 1U);
}

TEST_F(HangWatching, AJobThatOptedOutIsNeverSampled) {
  start("0", event::kModeOff);
  signal_from_slurmstepd(SIGTERM);
  EXPECT_THAT(run_until(1h), IsEmpty());
  EXPECT_EQ(ask().error().message, "the job has --stepmortem=off");
}

TEST_F(HangWatching, TheExternStepIsNeverSampled) {
  start("extern");
  EXPECT_THAT(run_until(1h), IsEmpty());
}

}  // namespace
}  // namespace stepmortem::test
