// What the snapshots around a step show of RoCE ports and unused interfaces.
#include "common/fabric/step_fabric.h"

#include "cli/output/fabric_text.h"
#include "common/fabric/probe.h"
#include "common/findings/facts.h"
#include "tests/support/fake_cards.h"
#include "tests/support/matchers.h"

namespace stepmortem::test {
namespace {

class AroundAStep : public testing::Test {
 protected:
  AroundAStep() {
    config_.sys_root = sysfs.root();
    config_.run_dir = files.path("run");
  }

  void start() { snapshots_[SnapshotTime::kStart] = take_snapshot(config_, {}); }
  StepFabric end() {
    snapshots_[SnapshotTime::kEnd] = take_snapshot(config_, {});
    return compare_snapshots(snapshots_);
  }
  Texts findings_at_the_end() { return judged({{"findings", to_json(end().findings)}}); }

  Scratch files;
  FakeSysfs sysfs{files, "root"};
  FakeCards cards{files, "root"};

 private:
  Config config_;
  StepSnapshots snapshots_;
};

TEST_F(AroundAStep, CongestionIsShownOnOneLineAndIsNoFinding) {
  const auto port =
      cards.add_roce("mlx5_0", "0000:1a:00.0", "eth0").set("hw_counters/np_cnp_sent", "5");
  start();
  std::vector<Step> steps(1);
  for (const int node : {1, 2}) {
    port.set("hw_counters/np_cnp_sent", std::to_string(5 + 100 * node));
    NodeStep& part = steps[0].node_steps.emplace_back();
    part.node = format("n{}", node);
    part.fabric = end();
    EXPECT_THAT(part.fabric->findings, IsEmpty());
  }
  EXPECT_THAT(
      describe_fabric(steps),
      ElementsAre("n[1-2]: mlx5_0:1 ACTIVE at 200 Gb/s, no new errors at this end",
                  "n[1-2]: congestion, which is no error; at most np_cnp_sent +200 (n2 mlx5_0:1)"));
}

TEST_F(AroundAStep, EfasSilentPeersAreTimeOutsAndAReceiverThatIsNotReadyIsNone) {
  const auto port = sysfs.add_infiniband_port("efa_0").set("link_layer", "Unknown");
  for (const auto& [counter, is_time_out] : {std::pair("unresponsive_remote_events", true),
                                             {"retrans_timeout_events", true},
                                             {"impaired_remote_conn_events", false},
                                             {"rnr_nak_retry_err", false}}) {
    port.set(format("hw_counters/{}", counter), "0");
    start();
    port.set(format("hw_counters/{}", counter), "40");
    const auto findings = end().findings;
    ASSERT_EQ(findings.size(), 1U) << counter;
    EXPECT_EQ(read_facts(findings[0].fields).has_timed_out, is_time_out) << counter;
  }
}

TEST_F(AroundAStep, ALostAddressIsAFaultOnlyOfTheJobsFabric) {
  cards.add_roce("mlx5_0", "0000:1a:00.0", "eth0");
  for (const char* severity : {"fail", "warn"}) {
    cards.set_roce_address("mlx5_0", true);
    start();
    cards.set_roce_address("mlx5_0", false);
    EXPECT_THAT(findings_at_the_end(), ElementsAre(format("roce.no_address {} node", severity)));
    sysfs.add_infiniband_port("mlx5_1");
  }
}

TEST_F(AroundAStep, ABondsSecondLegIsSeen) {
  cards.add_roce_bond("0000:1a:00");
  start();
  sysfs.interface("eth1").set("carrier", "0").set("statistics/rx_crc_errors", "4");
  EXPECT_THAT(
      each(to_json(end().findings), "summary"),
      ElementsAre(HasSubstr("leg eth1 of bond0 is out"), HasSubstr("eth1 rx_crc_errors +4")));
}

TEST_F(AroundAStep, AnUnusedInterfaceIsNoTrouble) {
  sysfs.add_infiniband_port("mlx5_0");
  sysfs.add_ipoib("ib0", "mlx5_0").set("carrier", "0");
  cards.give_address("eth0");
  start();
  EXPECT_THAT(findings_at_the_end(), IsEmpty());
  cards.give_address("ib0");
  EXPECT_THAT(findings_at_the_end(), ElementsAre("ipoib.not_joined fail fabric"));
}

}  // namespace
}  // namespace stepmortem::test
