#pragma once

#include "tests/support/fake_sysfs.h"
#include "tests/support/matchers.h"
#include "tests/support/shell.h"

namespace stepmortem::test {

// Runs the programs on one node without Slurm, under a made-up SysRoot.
class NodeTest : public testing::Test {
 protected:
  NodeTest() {
    configure(format("SpoolDir={0}/spool\nRunDir={0}/run\nSysRoot={1}\nSlurmBinDir={0}/no-slurm",
                     files.path(), sysfs.root()));
  }

  void configure(const std::string& lines) { files.append("conf", lines + "\n"); }
  Ran run(const std::string& command) {
    return shell(format("export SLURMD_NODENAME=n1 STEPMORTEM_CONF={}; cd {}; {}",
                        files.path("conf"), files.path(), command));
  }
  // Also checks that the exit code agrees with the report.
  Json report() {
    const Ran ran = run("stepmortem-health --check-only --json");
    EXPECT_EQ(ran.json().at("status"),
              Texts({"ok", "warn", "fail", "unknown"}).at(static_cast<std::size_t>(ran.status)));
    return ran.json();
  }
  Texts check() { return judged(report()); }
  std::string first_summary() { return report().at("findings").at(0).at("summary"); }

  Scratch files;
  FakeSysfs sysfs{files, "root"};
};

}  // namespace stepmortem::test
