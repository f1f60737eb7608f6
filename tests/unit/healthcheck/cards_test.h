#pragma once

#include "tests/support/fake_cards.h"
#include "tests/unit/healthcheck/node_test.h"

namespace stepmortem::test {

// A node whose adapters sit in PCI slots.
class CardsTest : public NodeTest {
 protected:
  static std::string slot(int card) { return format("0000:{:02x}:00.0", 0x1a + card); }

  // The cards are gone until the test adds them again.
  void reboot() {
    cards.clear();
    files.remove("run");
  }
  // The cards are numbered as the kernel does it, in the order of their addresses.
  void boot_with_rails(const std::vector<int>& slots) {
    reboot();
    int number = 0;
    for (const int card : slots) cards.add_infiniband(format("mlx5_{}", number++), slot(card));
  }
  // Makes it a card of another model that was never cabled.
  void make_spare(const std::string& device) {
    sysfs.adapter(device).set("board_id", "MT_0000000008");
    sysfs.leave_uncabled(device);
  }
  // It checks twice, because the second run also has what the first one learned.
  void expect_ok() {
    for (int run = 0; run < 2; ++run) {
      const Json found = report();
      EXPECT_EQ(found.at("status"), "ok") << to_line(found.at("findings"));
    }
  }

  FakeCards cards{files, "root"};
};

}  // namespace stepmortem::test
