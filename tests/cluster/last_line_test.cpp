// The line that ends a job's output when its batch node saw a fault of the cluster.
#include "recorder/evidence/snapshot_taker.h"
#include "tests/cluster/ticket_test.h"

namespace stepmortem::test {
namespace {

// Alone, since a starved recorder rightly lets the job end without its line.
class LastLineAlone : public TicketTest {
 protected:
  // The fault comes while the job waits.
  std::string output_of(const std::string& options, const std::string& script,
                        const std::function<void()>& fault) {
    files().remove("go");
    job = submit("-o out.%j " + options, "until [ -e go ]; do sleep 0.05; done; " + script);
    wait_for_events(job, "fabric", 2);
    fault();
    release();
    wait_for_job_to_end(job);
    std::string output = files().read(format("out.{}", job));
    summary_of(job);
    sysfs("n1").set_link("mlx5_0", true);
    start_recorder("n1");  // So that the next job does not start from the snapshot of this fault.
    return output;
  }

  Json recorders_first_snapshot(const std::string& step) const {
    for (const Json& event : events(job, "fabric")) {
      if (text_at(event, "step") == step && text_at(event, "at") == "start") return event;
    }
    throw std::runtime_error(format("step {} has no snapshot of its start", step));
  }

  const std::function<void()> cut_link = [this] { sysfs("n1").set_link("mlx5_0", false); };
};

TEST_F(LastLineAlone, NamesADeadLinkOnceUnlessTheUserWantsQuiet) {
  start_recorded(1);
  const auto expect_one_last_line = [](const std::string& output) {
    const auto lines = split(trim(output), '\n');
    EXPECT_THAT(
        lines.back(),
        HasSubstr("stepmortem: n1 saw a fault of the cluster while this job ran: mlx5_0:1 down"));
    EXPECT_EQ(std::count_if(lines.begin(), lines.end(),
                            [](auto line) { return contains(line, "of the cluster"); }),
              1);
  };
  expect_one_last_line(output_of("", "echo lost; exit 1", cut_link));
  expect_one_last_line(output_of("", "crasher", cut_link));

  // A step that starts with the link already down must not hide that it went down under the job.
  expect_one_last_line(output_of("", "srun false; echo went on", [&] {
    cut_link();
    const Duration taken = *clock_at(recorders_first_snapshot("batch"), "uptime_us");
    wait_until("the batch step's snapshot is too old to serve another step",
               [&] { return uptime() > taken + SnapshotTaker::kSharingWindow; });
  }));
  EXPECT_THAT(to_line(recorders_first_snapshot("0")), HasSubstr("DOWN"));

  EXPECT_EQ(output_of("--stepmortem=quiet", "echo lost; exit 1", cut_link), "lost\n");
  EXPECT_EQ(output_of("", "echo well", cut_link), "well\n");
}

TEST_F(LastLineAlone, TakesTheKernelsWordAndNotTheJobs) {
  start_recorded(1);
  const std::string xid =
      "NVRM: Xid (PCI:0000:3b:00): 79, pid=424242, name=neighbour, GPU has fallen off the bus.";
  EXPECT_EQ(output_of("", format("echo '{}'; exit 1", xid), [] {}), xid + "\n");
  EXPECT_THAT(output_of("", "exit 1", [&] { log_in_kernel("n1", xid); }),
              AllOf(HasSubstr("while this job ran: gpu.fault."), Not(HasSubstr("neighbour"))));
}

}  // namespace
}  // namespace stepmortem::test
