// The recorder's parts in the test's own process, where the test plays the plugin.
#pragma once

#include <unistd.h>

#include "common/events/spool.h"
#include "recorder/loop/helpers.h"
#include "tests/support/matchers.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"

namespace stepmortem::test {

class RecorderPartsTest : public testing::Test {
 protected:
  RecorderPartsTest() {
    config.node = "n1";
    config.spool_dir = files.path("spool");
    config.run_dir = files.path("run");
    config.sys_root = files.path("root");
    config.slurm_bin_dir = files.path("bin");
    config.task_stacks = StacksTaken::kNone;
    EXPECT_TRUE(prepare_directories(config));
  }

  // The plugin's file of a new step. The step counts as running while the writer lives.
  std::unique_ptr<EventWriter> begin_record(std::uint32_t job, const std::string& step,
                                            int node_index = 0) const {
    const auto stepd = unique_suffix();
    auto writer = std::make_unique<EventWriter>(
        EventOrigin{config.node, boot_id(), "plugin-" + stepd, StepId{job, step, stepd}});
    EXPECT_TRUE(create_event_file(config, *writer));
    EXPECT_TRUE(write_event(
        *writer, event::StepStart{{getpid(), 0, node_index}, uid, gid, "ann", "solver"}));
    return writer;
  }

  // Returns the events of this type that a recorder wrote.
  template <typename Body>
  std::vector<Body> recorded(std::uint32_t job) const {
    std::vector<Body> found;
    for (const auto& event : read_job_events(config, job).value_or({}).list) {
      if (event.is<Body>() && starts_with(event.origin.writer, "recorder"))
        found.push_back(*event.as<Body>());
    }
    return found;
  }

  uid_t uid = geteuid();  // The next step is this user's.
  gid_t gid = getegid();
  Scratch files;
  Config config;
  Helpers helpers;
};

}  // namespace stepmortem::test
