#include "common/base/child.h"

#include <unistd.h>

#include <csignal>

#include "tests/support/matchers.h"
#include "tests/support/shell.h"

namespace stepmortem::test {
namespace {

TEST(Child, ReturnsMoreThanAPipeHolds) {
  const std::string large(1 << 20, 'x');
  EXPECT_EQ(
      run_in_child([&] { return std::string(large); }, Deadline::after(kPatience)).value_or(""),
      large);
}

TEST(Child, ThatCrashesOrHangsIsAnError) {
  const auto killed = [] { return std::to_string(raise(SIGKILL)); };
  EXPECT_THAT(run_in_child(killed, Deadline::after(kPatience)).error().message,
              HasSubstr("SIGKILL"));
  const auto hangs = [] { return std::to_string(pause()); };
  EXPECT_EQ(run_in_child(hangs, Deadline::after(10ms)).error().code, ETIMEDOUT);
}

TEST(Child, AKillTimerEndsEvenAStoppedProcess) {
  const auto stops = [] {
    arm_kill_timer(10ms);
    return std::to_string(raise(SIGSTOP));
  };
  EXPECT_THAT(run_in_child(stops, Deadline::after(kPatience)).error().message,
              HasSubstr("SIGKILL"));
}

TEST(Child, AnAbandonedProgramTakesItsOwnChildrenAlong) {
  pid_t grandchild = 0;
  {
    auto child = start_program({"/bin/sh", "-c", "/bin/sleep 600 & echo $!; wait"}, {});
    wait_until("it has printed", [&] { return child->read_output() && !child->output().empty(); });
    grandchild = std::stoi(child->output());
    ASSERT_TRUE(is_alive(grandchild));
  }
  EXPECT_NO_THROW(wait_until("its child is gone", [&] { return !is_alive(grandchild); }));
}

}  // namespace
}  // namespace stepmortem::test
