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
  const auto answers = run_probes({{"hangs", [] { return std::to_string(pause()); }},
                                   {"crashes", [] { return std::to_string(raise(SIGKILL)); }},
                                   {"works", [] { return "answer"; }}},
                                  locks.path(), 3s);
  EXPECT_EQ(answers.at(0).reading, Reading::kHung);
  EXPECT_EQ(answers.at(1).reading, Reading::kFailed);
  EXPECT_EQ(answers.at(2).text, "answer");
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
