#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <csignal>

#include "common/fabric/ipoib.h"
#include "common/fabric/probe_pool.h"
#include "common/fabric/verbs.h"
#include "tests/support/matchers.h"
#include "tests/support/scratch.h"

namespace stepmortem::test {
namespace {

TEST(Probes, OneThatHangsOrCrashesCostsOnlyItsOwnAnswer) {
  const Scratch locks;
  const auto answers = run_probes({make_probe("hangs", [] { return pause(); }),
                                   make_probe("crashes", [] { return raise(SIGKILL); }),
                                   make_probe("works", [] { return 42; })},
                                  locks.path(), 3s);
  EXPECT_EQ(answers.at(0).reading, Reading::kHung);
  EXPECT_EQ(answers.at(1).reading, Reading::kFailed);
  EXPECT_EQ(answers.at(2).as<int>(), 42);
}

TEST(Probes, OneWhoseLockIsHeldIsHungAndTheNextStillRuns) {
  const Scratch locks;
  const UniqueFd lock(open(locks.path("held.lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  ASSERT_EQ(flock(lock.get(), LOCK_EX), 0);
  // The holder's start time lies so far back that the child need not wait for its time limit.
  const Duration held_since{1};
  ASSERT_GT(write(lock.get(), &held_since, sizeof held_since), 0);
  const auto began = uptime();
  const auto answers =
      run_probes({make_probe("held", [] { return 1; }), make_probe("works", [] { return 2; })},
                 locks.path(), 10s);
  EXPECT_LT(uptime() - began, 10s);
  EXPECT_EQ(answers.at(0).reading, Reading::kHung);
  EXPECT_EQ(answers.at(0).as<int>(), 0);
  EXPECT_EQ(answers.at(1).as<int>(), 2);
}

TEST(DriverTable, IsJudgedByTheBroadcastEntryAlone) {
  const Gid group = *parse_gid("ff12:401b:ffff::ffff:ffff");
  const std::string other = "GID: ff12:401b:ffff:0:0:0:0:1\n  complete: yes\n\n";
  const std::string broadcast = "GID: ff12:401b:ffff:0:0:0:ffff:ffff\n  complete: ";
  EXPECT_EQ(table_has_joined(other + broadcast + "yes\n", group), true);
  EXPECT_EQ(table_has_joined(broadcast + "no\n\n" + other, group), false);
  EXPECT_EQ(table_has_joined(other, group), false);
  EXPECT_EQ(table_has_joined("a vendor's own layout\n", group), std::nullopt);
}

TEST(VerbsAttributes, GiveNoRateWhereTheKernelCapsTheSpeed) {
  const auto rate = [](std::uint8_t width, std::uint8_t speed) {
    ibv_port_attr attributes{};
    attributes.state = IBV_PORT_ACTIVE;
    attributes.active_width = width;
    attributes.active_speed = speed;
    Port port;
    apply_port_attributes(attributes, port);
    return port.rate_gbps;
  };
  EXPECT_EQ(rate(2, 64), 200);
  EXPECT_EQ(rate(16, 64), 100);
  EXPECT_EQ(rate(2, 128), std::nullopt);
}

}  // namespace
}  // namespace stepmortem::test
