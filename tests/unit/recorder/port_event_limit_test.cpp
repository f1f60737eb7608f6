#include "recorder/step/port_event_limit.h"

#include "tests/support/matchers.h"

namespace stepmortem::test {
namespace {

class PortEvents : public testing::Test {
 protected:
  void tell(const std::string& object, const std::string& change) {
    keep(limit.add({object, *parse_name<event::Change>(change), Duration(++now)}));
  }
  void keep(const std::vector<event::PortEvent>& events) {
    for (const auto& event : events) kept.push_back(to_json(event));
  }

  PortEventLimit limit;
  std::vector<Json> kept;
  int now = 0;
};

TEST_F(PortEvents, ALossAfterAFloodOfOthersIsWrittenAtOnce) {
  for (int count = 0; count < 1000; ++count) tell("mlx5_0:1", "reregister");
  tell("mlx5_0:1", "down");
  EXPECT_EQ(kept.back().at("change"), "down");
  EXPECT_LE(kept.size(), PortEventLimit::kAlwaysKept + 2);
  EXPECT_TRUE(limit.has_dropped_any());
}

TEST_F(PortEvents, AFlappingPortKeepsItsLastLossAndItsLastState) {
  for (int count = 0; count < 1000; ++count) {
    tell("mlx5_0:1", "down");
    tell("mlx5_0:1", "active");
  }
  tell("mlx5_0:1", "down");
  keep(limit.take_held());
  ASSERT_EQ(kept.size(), PortEventLimit::kAlwaysKept + 2);
  EXPECT_EQ(kept.back(), Json({{"object", "mlx5_0:1"}, {"change", "down"}, {"at_us", now}}));
  EXPECT_EQ(kept.end()[-2].at("at_us"), now - 1);
}

}  // namespace
}  // namespace stepmortem::test
