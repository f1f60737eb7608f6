// Which crashes the recorder writes down, and what it tells the user.
#include "recorder/crashes/task_crashes.h"

#include <csignal>

#include "tests/unit/recorder/recorder_test.h"

namespace stepmortem::test {
namespace {

class Crashes : public RecorderPartsTest {
 protected:
  static constexpr pid_t kTask = 4000;

  void start(const std::string& name, std::string_view mode = event::kModeOn) {
    plugin = begin_record(++job, name);
    EXPECT_TRUE(write_event(*plugin, event::StepLaunch{std::string(mode)}));
    EXPECT_TRUE(write_event(*plugin, event::TaskStart{7, kTask}));
    step = std::make_shared<WatchedStep>(config, helpers, plugin->origin(),
                                         std::make_shared<WatchedJob>());
    process = {step.get(), kTask + 1, kTask, kTask, "solver"};
  }
  void crash() { crashes.record(step, process, {{}, process.pid, SIGSEGV}, nullptr); }

  std::uint32_t job = 0;
  std::unique_ptr<EventWriter> plugin;
  StepPointer step;
  JobProcess process;
  ProcessTable table;
  TaskCrashes crashes{table};
};

TEST_F(Crashes, TheRankIsMpisOrElseTheTasksButNeverTheBatchScripts) {
  start("0");
  crash();
  process.mpi_rank = 12;
  crash();
  EXPECT_EQ(recorded<event::TaskCrash>(job).at(0).rank, 7);
  EXPECT_EQ(recorded<event::TaskCrash>(job).at(1).rank, 12);
  start("batch");
  crash();
  EXPECT_FALSE(recorded<event::TaskCrash>(job).at(0).rank);
}

TEST_F(Crashes, TheUsersOptionDecidesWhatIsRecordedAndTold) {
  for (const auto& [mode, written, told] : {std::tuple(event::kModeOn, 1U, 1U),
                                            {event::kModeQuiet, 1U, 0U},
                                            {event::kModeOff, 0U, 0U}}) {
    start("0", mode);
    crash();
    EXPECT_EQ(recorded<event::TaskCrash>(job).size(), written) << mode;
    EXPECT_EQ(step->job->notices.size(), told) << mode;
    EXPECT_EQ(step->job->troubled, written > 0) << mode;
  }
}

TEST_F(Crashes, ALoopIsToldOnceAndOnlyCountedBeyondTheLimit) {
  start("0");
  for (int count = 0; count < 1030; ++count) crash();
  EXPECT_EQ(recorded<event::TaskCrash>(job).size(), 1024U);
  EXPECT_EQ(step->crashes_left_out, 6U);
  EXPECT_EQ(step->job->notices.size(), 1U);
}

TEST_F(Crashes, AChildOfSlurmstepdThatIsNoTaskIsNotTheJobs) {
  start("0");
  process.task = process.pid;
  process.runs_slurms_code = true;
  crash();
  EXPECT_THAT(recorded<event::TaskCrash>(job), IsEmpty());
  EXPECT_THAT(recorded<event::StepNote>(job).at(0).text, HasSubstr("that is no task crashed"));
}

}  // namespace
}  // namespace stepmortem::test
