// The priority at which the recorder's children read a job's processes.
#include "recorder/loop/priority.h"

#include <sched.h>

#include "tests/unit/recorder/recorder_test.h"

namespace stepmortem::test {
namespace {

// The kernel tells of the reader itself, as it is during the read.
int policy_while_reading() {
  constexpr std::size_t kPolicyField = 41;  // As proc(5) counts.
  const auto stat = read_file_of_process("/proc/thread-self/stat", 4096);
  return parse_integer<int>(words(stat).at(kPolicyField - 1)).value_or(-1);
}

TEST(UnpreemptedReads, HaveRealTimePriorityWhereItIsAllowedAndGiveItBack) {
  const int before = sched_getscheduler(0);
  const int raised = shell("chrt --fifo 1 true").status == 0 ? SCHED_FIFO : before;
  EXPECT_EQ(policy_while_reading(), raised);
  EXPECT_EQ(sched_getscheduler(0), before);
  {
    const UnpreemptedRead outer;
    EXPECT_EQ(policy_while_reading(), raised);
    EXPECT_EQ(sched_getscheduler(0), raised);
  }
  EXPECT_EQ(sched_getscheduler(0), before);
}

}  // namespace
}  // namespace stepmortem::test
